"""The acceptance run for real hardware: `pytest -m jetson`. Stop the service first."""

import os
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge.core.choices import Backend, Crop, RunnerSettings
from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.inference import verification
from edge.inference.backends import open_runner
from edge.inference.engines import verify_again
from edge.inference.networks import CORN, STEREO, WHEAT
from edge.stand.sources import open_source
from tests.support import cropstand, wait_for

pytestmark = pytest.mark.jetson
CONFIG = Path(os.environ.get("CROPSTAND_CONFIG", "/etc/cropstand/config.yaml"))


@pytest.fixture
def config():
    return read_yaml(CONFIG, Config)


def test_the_doctor_finds_nothing_wrong():
    result = cropstand("doctor", "--config", CONFIG)
    assert result.returncode == 0, result.stdout


def test_engines_agree_with_onnx_runtime_after_the_camera_is_reopened(config):
    settings = RunnerSettings(Backend.tensorrt, config.inference.weights, config.inference.engines)
    source = open_source(config)
    for network in (CORN if config.crop is Crop.corn else WHEAT, STEREO):
        with closing(open_runner(network, settings)) as runner:
            wait_for(lambda: source.read(0.5))
            source.rest()
            sidecar = verify_again(network, settings, runner)
            assert sidecar["disagreement_now"] <= verification.MAX_DISAGREEMENT


def test_frames_are_stereo_and_gravity_points_down(config):
    source = open_source(config)
    first = wait_for(lambda: source.read(0.5))
    time.sleep(1)
    later = wait_for(lambda: source.read(0.5))
    source.rest()
    assert later.time_s > first.time_s
    assert first.left.shape == first.right.shape
    assert first.rig.rectified.baseline_mm == pytest.approx(120, abs=1)
    if config.camera.source == "zed":
        # True of any camera that is mounted upright and looks level or down.
        assert first.up @ np.array([0, -1, -1]) > 0.8
