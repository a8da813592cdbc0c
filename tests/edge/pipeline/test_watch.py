from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.formats import load_calibration
from edge import demo
from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.pipeline.watch import StandWatch
from models.scenes.bundled import wheat_clip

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
    assert alerts(frame.with_fit() for frame in frames) == [(4, "calibration_drift")]


@pytest.mark.parametrize(
    ("views", "expected"), [("abbbbb", [(3, "stand_moved")]), ("abbaab", []), ("abcbca", [])]
)
def test_a_wholly_different_view_is_a_move_once_it_lasts(views, expected):
    wheat = next(wheat_clip(0, 1).frames())
    images = {"a": FRAME.left, "b": cv2.resize(wheat, FRAME.size), "c": FRAME.left[::-1]}
    assert alerts(Frame("zed", images[view]) for view in views) == expected


def test_a_gale_that_drops_as_clouds_pass_is_no_move():
    gale = list(wheat_clip(0, 2, amplitude_px=50).frames())[::7]
    calm = [cv2.convertScaleAbs(gale[3], alpha=0.5)] * 4
    assert alerts(Frame("zed", image) for image in gale + calm) == []
