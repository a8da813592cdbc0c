import cv2
import numpy as np
import pytest

from calibration.rig import Lens, StereoRig
from edge.canopy.ground import angle_to_ground_deg

RIG = StereoRig.ideal((640, 360), Lens.of(266, 266, 320, 180), 120)


def soil_under(up, height_mm):
    """Both eyes' view of a flat field, with a blank sky above its horizon."""
    noise = np.random.default_rng(0).integers(256, size=(360, 900), dtype=np.uint8)
    texture = cv2.GaussianBlur(noise, (0, 0), 1)
    y, x = np.indices((360, 640), np.float32)
    rays = np.dstack([(x - 320) / 266, (y - 180) / 266, np.ones_like(x)])
    disparity = (266 * 120 * -(rays @ up) / height_mm).astype(np.float32)
    eyes = (cv2.remap(texture, x + shift, y, cv2.INTER_LINEAR) for shift in (0, disparity))
    return [np.dstack([np.where(disparity > 0, eye, 230)] * 3) for eye in eyes]


@pytest.mark.parametrize("pitch_deg", [-10, 0, 45, 90])
def test_the_ground_tells_up_from_down_at_any_pitch(pitch_deg):
    up = -np.array([0, np.cos(np.radians(pitch_deg)), np.sin(np.radians(pitch_deg))])
    eyes = soil_under(up, 1200)
    assert angle_to_ground_deg(RIG, eyes, up) < 3
    assert angle_to_ground_deg(RIG, eyes, -up) > 177


def test_a_wall_or_a_blank_view_says_nothing():
    up, wall = np.array([0, -1.0, 0]), soil_under(np.array([0, 0, -1.0]), 2000)
    assert angle_to_ground_deg(RIG, wall, up) is None
    assert angle_to_ground_deg(RIG, [np.full_like(eye, 128) for eye in wall], up) is None
