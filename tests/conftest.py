import os
import subprocess
from contextlib import closing

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from tests.support import CROPSTAND, STAND_INS, Mosquitto

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")
# Hypothesis also draws the constants of whatever is imported, which varies with the tests' order.
providers._get_local_constants = Constants


@pytest.fixture
def broker(tmp_path):
    with closing(Mosquitto(tmp_path)) as mosquitto:
        yield mosquitto


@pytest.fixture
def start_daemon():
    processes = []

    def start(config):
        processes.append(
            subprocess.Popen(
                [CROPSTAND, "run", "--config", config], stderr=subprocess.PIPE, text=True
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


@pytest.fixture
def zed(tmp_path, monkeypatch):
    """Puts the stand-in SDK where this process and its children find it, and scripts it."""
    folder = tmp_path / "zed"
    folder.mkdir()
    (folder / "pyzed").symlink_to(STAND_INS / "pyzed")
    (folder / "calls").touch()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), os.pathsep)
    monkeypatch.setenv("STAND_IN_ZED", str(folder))

    def script(*openings):
        (folder / "script").write_text("\n".join(openings))
        return lambda: (folder / "calls").read_text().splitlines()

    return script
