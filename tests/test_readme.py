"""The README's commands, as a stranger runs them: in a new environment, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from calibration.formats import load_calibration
from edge import demo
from tests.support import ROOT, rows, zed_text

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/weights/*.md")]
# One is this very run, and tests/systemd has the other.
RUN_ELSEWHERE = ("make test", "sudo systemd/install.sh")


def commands(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        yield from filter(None, (line.partition(" #")[0].strip() for line in block.splitlines()))


def test_the_readmes_commands(tmp_path):
    clone, field = tmp_path / "clone", tmp_path / "field"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    (field / "frames").mkdir(parents=True)
    shutil.copy(demo.CORN_PICTURE, field / "frames")
    shutil.copy(demo.WHEAT_VIDEO, field / "clip.mp4")
    rig = load_calibration(demo.CORN_CALIBRATION).rig((1920, 1080))
    (field / "SN12345678.conf").write_text(zed_text(rig, "FHD"))
    outside = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "MAKE"))}
    outside |= {"PYTHON": sys.executable, "PATH": f"{clone}/.venv/bin:{os.environ['PATH']}"}

    def run(command, folder):
        result = subprocess.run(
            ["bash", "-c", command], cwd=folder, env=outside, capture_output=True, text=True
        )
        assert result.returncode == 0, (command, result.stdout, result.stderr)
        return result.stdout

    printed = ""
    for command in commands(ROOT / "README.md"):
        if command.startswith("cropstand"):
            shutil.rmtree(clone / "edge", ignore_errors=True)  # what runs is the installed copy
            printed += run(command, field)
        elif command not in RUN_ELSEWHERE:
            printed += run(command, clone)
    assert "cropstand/demo-corn/corn/traits" in printed
    assert len([row for row in rows(field / "corn/plants.csv") if row["height_mm"]]) == 3
    assert len(rows(field / "wheat/ears.csv")) > 20
    assert "torch" not in run("pip list", field)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
