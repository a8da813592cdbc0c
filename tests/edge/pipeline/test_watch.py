from dataclasses import replace

import numpy as np
import pytest

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.pipeline.watch import StandWatch

(FRAME,) = Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames()


def alerts(frames):
    watch = StandWatch()
    return [
        (index, alert.kind) for index, frame in enumerate(frames) for alert in watch.observe(frame)
    ]


@pytest.mark.parametrize(
    ("shifts", "expected"),
    [([0, 60, 0, 60, -60, 90], []), ([0, 60, 60, 60, 60, 60], [(3, "stand_moved")])],
    ids=["wind", "knock"],
)
def test_only_a_lasting_shift_is_a_move(shifts, expected):
    assert (
        alerts(replace(FRAME, left=np.roll(FRAME.left, shift, 1), rig=None) for shift in shifts)
        == expected
    )


def test_a_tilt_shows_in_gravity():
    ups = [np.array([0, -np.cos(tilt), np.sin(tilt)]) for tilt in np.radians([0, 5, 5, 5])]
    assert alerts(replace(FRAME, up=up, rig=None) for up in ups) == [(3, "stand_moved")]


def test_drift_is_announced_once_and_never_from_one_frame():
    frames = (replace(FRAME, right=np.roll(FRAME.right, rows, 0)) for rows in (5, 0, 5, 5, 5, 5))
    assert alerts(frames) == [(4, "calibration_drift")]
