import os
import subprocess

from tests.support import CROPSTAND, ROOT, program

# Each writes down how it was called. The interpreter also makes the environment asked for.
RECORDER = """#!/bin/sh
echo "$(basename "$0") $*" >> "$DESTDIR/calls"
case "$(basename "$0") $*" in
    "python -m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/cropstand" ;;
    "python -c"*) echo 2 ;;
    "install "*) exec /usr/bin/install $(echo "$*" | sed 's/-[og] cropstand//g') ;;
esac
"""


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "cropstand.service"
    unit.write_text(
        (ROOT / "systemd/cropstand.service")
        .read_text()
        .replace("/opt/cropstand/venv/bin/cropstand", CROPSTAND)
    )
    result = subprocess.run(
        [program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )
    assert result.returncode == 0
    assert "cropstand.service" not in result.stderr


def test_installing_again_keeps_configuration_and_data(tmp_path):
    for name in ("etc/nv_tegra_release", "usr/local/zed/get_python_api.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "bin").mkdir()
    for name in (
        "apt-get",
        "id",
        "getent",
        "useradd",
        "usermod",
        "runuser",
        "systemctl",
        "install",
        "python",
    ):
        (tmp_path / "bin" / name).write_text(RECORDER)
        (tmp_path / "bin" / name).chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "DESTDIR": tmp_path,
        "PYTHON": tmp_path / "bin/python",
        "TMPDIR": tmp_path,
    }

    subprocess.run([ROOT / "systemd/install.sh"], env=environment, check=True)
    kept = [
        tmp_path / name
        for name in (
            "etc/cropstand/config.yaml",
            "etc/cropstand/mqtt-password",
            "var/lib/cropstand/cropstand.sqlite",
        )
    ]
    assert kept[1].stat().st_mode & 0o777 == 0o600
    for path in kept:
        path.write_text("the user's")
    subprocess.run([ROOT / "systemd/install.sh"], env=environment, check=True)

    assert {path.read_text() for path in kept} == {"the user's"}
    calls = (tmp_path / "calls").read_text()
    steps = [
        "--groups video",
        "--groups render",
        "--system-site-packages",
        "get_python_api.py",
        "[jetson] numpy==2.*",
        "-m build_engines",
        "systemctl enable",
        "systemctl start",
    ]
    assert [calls.index(step) for step in steps] == sorted(calls.index(step) for step in steps)
