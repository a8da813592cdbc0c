"""The installer, on a folder that stands in for a Jetson, and what it asks pip for."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from edge import demo
from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from tests.support import CROPSTAND, ROOT, cropstand, program, write_config

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PROGRAMS = "apt-get date df id getent useradd usermod runuser systemctl install python"
# Each writes down how it was called. The interpreter also makes the environment asked for.
RECORDER = """#!/bin/sh
call="$(basename "$0") $*"
echo "$call" >> "$DESTDIR/calls"
numpy=$(grep -q 'pip install numpy==1' "$DESTDIR/calls" && echo 1 || echo 2)
case "$call" in *"${FAILING:-nothing}"*) echo "$COMPLAINT" >&2; exit 1 ;; esac
case "$call" in
    "id -u") echo "${USER_ID:-0}" ;;
    "date "*) echo "${YEAR:-2027}" ;;
    "df "*) printf 'Avail\\n%s\\n' "${FREE_MB:-50000}" ;;
    "python -m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/cropstand" ;;
    "python -c"*pyzed*) [ "$numpy" = "${PYZED_NUMPY:-2}" ] && echo "$numpy" ;;
    "install "*) exec /usr/bin/install $(echo "$*" | sed 's/-[og] cropstand//g') ;;
esac
"""


@pytest.fixture
def jetson(tmp_path):
    files = {
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n",
        "usr/local/zed/get_python_api.py": "",
        "usr/local/cuda/bin/nvcc": "",
        "usr/local/cuda/include/cuda.h": "",
        "usr/local/cuda/include/curand.h": "",
        "calls": "",
        **{f"bin/{name}": RECORDER for name in PROGRAMS.split()},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)

    def install(**conditions):
        environment = {
            "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
            "DESTDIR": tmp_path,
            "PYTHON": tmp_path / "bin/python",
            "TMPDIR": tmp_path,
        }
        result = subprocess.run(
            [ROOT / "systemd/install.sh"],
            env=environment | conditions,
            capture_output=True,
            text=True,
        )
        calls = (tmp_path / "calls").read_text()
        return SimpleNamespace(code=result.returncode, errors=result.stderr, calls=calls)

    return install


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


def test_each_install_gets_a_name_of_its_own(jetson, tmp_path):
    path, names = tmp_path / "etc/cropstand/config.yaml", set()
    for _ in range(2):
        assert jetson().code == 0
        names.add(read_yaml(path, Config).stand)
        assert path.stat().st_mode & 0o777 == 0o640
        path.unlink()
    assert len(names) == 2


def test_installing_again_keeps_configuration_and_data(jetson, tmp_path):
    assert jetson().code == 0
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
    result = jetson()

    assert (result.code, result.errors) == (0, "")
    assert {path.read_text() for path in kept} == {"the user's"}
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
    assert steps == sorted(steps, key=result.calls.index)


@pytest.mark.parametrize(
    ("missing", "conditions", "remedy"),
    [
        ("etc/nv_tegra_release", {}, "pip install ."),
        ("usr/local/cuda/bin/nvcc", {}, "apt-get install nvidia-jetpack"),
        ("usr/local/cuda/include/curand.h", {}, "apt-get install nvidia-jetpack"),
        (None, {"USER_ID": "1000"}, "run: sudo"),
        (None, {"FREE_MB": "300"}, "make room"),
        (None, {"YEAR": "1970"}, "set-ntp"),
        (
            None,
            {"FAILING": "import tensorrt", "COMPLAINT": "ImportError: libnvdla_compiler.so"},
            "apt-get install nvidia-l4t-dla-compiler",
        ),
    ],
)
def test_a_missing_prerequisite_is_named_before_anything_changes(
    jetson, tmp_path, missing, conditions, remedy
):
    if missing:
        (tmp_path / missing).unlink()
    result = jetson(**conditions)
    assert result.code == 1
    assert remedy in result.errors
    assert {call.split()[0] for call in result.calls.splitlines()} <= {"id", "df", "date", "python"}
    assert not (tmp_path / "opt").exists()


def test_every_problem_is_named_at_once(jetson, tmp_path):
    (tmp_path / "etc/nv_tegra_release").write_text("# R35 (release), REVISION: 4.1\n")
    errors = jetson(FREE_MB="300").errors
    assert "R35 is too old; flash JetPack 6" in errors
    assert "only 300 MB" in errors


def test_a_pyzed_built_for_numpy_1_gets_numpy_1(jetson):
    result = jetson(PYZED_NUMPY="1")
    assert result.code == 0
    assert "[jetson] numpy==1.*" in result.calls


@pytest.mark.parametrize(
    ("step", "remedy"),
    [
        ("get_python_api", "the one for this JetPack"),
        ("import numpy, pyzed", "install the ZED SDK for this JetPack again"),
        ("eager", "check the internet connection"),
        ("pycuda.driver", "the libraries do not load"),
        ("build_engines", "the engines were not built"),
    ],
)
def test_a_failed_upgrade_names_its_remedy_and_restarts_the_stand(jetson, step, remedy):
    result = jetson(FAILING=step)
    assert result.code == 1
    assert remedy in result.errors
    assert result.calls.endswith("systemctl start cropstand\n")


def test_a_jetson_gets_no_amqtt_and_an_onnx_runtime_that_survives_offline_cores():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    orin = {"platform_machine": "aarch64", "platform_release": "5.15.148-tegra"}
    listed = map(Requirement, project["dependencies"] + project["optional-dependencies"]["jetson"])
    wanted = [need for need in listed if not need.marker or need.marker.evaluate(orin)]
    assert "amqtt" not in {need.name for need in wanted}
    allowed = [need.specifier for need in wanted if need.name == "onnxruntime"]
    assert all("1.20.1" in versions for versions in allowed)
    assert not all("1.21.0" in versions for versions in allowed)


def test_only_the_demo_misses_amqtt(broker, tmp_path, monkeypatch):
    (tmp_path / "amqtt.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    config = write_config(tmp_path, broker.port, crop="corn", camera={"source": demo.CORN_PICTURE})
    assert cropstand("run", "--config", config).returncode == 0
    result = cropstand("demo")
    assert "pip install '.[demo]'" in result.stderr
    assert "Traceback" not in result.stderr
