"""A calibration against pictures that it does and does not describe."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.fit import OUT_OF_LINE, SHRUNK, SWAPPED, are_twins, check_fit
from calibration.rig import Lens, StereoRig
from tests.stereo import EYES, ZED, raw_eyes, rectified_elsewhere
from tests.support import in_right_picture


def test_its_own_pictures_fit_though_the_eyes_are_exposed_differently():
    left, right = raw_eyes()
    fit = check_fit(ZED, (left, cv2.convertScaleAbs(right, alpha=0.8)), True)
    assert (fit.misfit, fit.is_rectified) == (None, False)
    assert fit.row_offset_px < 0.2


def test_rectified_pictures_are_recognised_in_files_only():
    eyes = rectified_elsewhere()
    assert check_fit(ZED, eyes, True).is_rectified
    assert check_fit(ZED, eyes, False).misfit == OUT_OF_LINE
    assert check_fit(ZED, eyes[::-1], True).misfit == SWAPPED


@pytest.mark.parametrize(
    "change",
    [
        {"right": Lens(ZED.right.matrix + np.outer([0, 1, 0], [0, 0, 6]), ZED.right.distortion)},
        {"rotation": cv2.Rodrigues(np.array([0, 0, 0.005]))[0] @ ZED.rotation},
    ],
    ids=["an offset", "a roll with no offset"],
)
def test_another_cameras_calibration_does_not_fit(change):
    assert check_fit(replace(ZED, **change), raw_eyes(), True).misfit == OUT_OF_LINE


def test_a_shrunk_frame_is_not_taken_for_the_smaller_mode():
    # A ZED's 720p is a wider crop of its sensor, at half the focal length.
    wider = np.outer([320 - 160, 360 - 270, 0], [0, 0, 1])
    lenses = (
        Lens(lens.scaled(0.5).matrix + wider, lens.distortion) for lens in (ZED.left, ZED.right)
    )
    small = StereoRig((1280, 720), *lenses, ZED.rotation, ZED.translation_mm, larger_modes=(ZED,))
    shrunk = [cv2.resize(eye, small.size, interpolation=cv2.INTER_AREA) for eye in raw_eyes()]
    assert check_fit(small, shrunk, True).misfit == SHRUNK
    true = [
        np.pad(cv2.resize(eye, (960, 540)), ((90, 90), (160, 160), (0, 0))) for eye in raw_eyes()
    ]
    assert check_fit(small, true, True).misfit is None


def test_a_crop_near_the_camera_still_fits():
    rng = np.random.default_rng(0)
    far, near, gaps = (
        cv2.GaussianBlur(rng.normal(size=(720, 1500)), (0, 0), blur) for blur in (3, 3, 10)
    )
    left, right = (
        np.where(gaps[:, b:][:, :1280] > 0, near[:, b:][:, :1280], far[:, a:][:, :1280])
        for a, b in ((0, 0), (150, 210))
    )
    eyes = [(128 + 400 * eye).clip(0, 255).astype(np.uint8) for eye in (left, right)]
    fit = check_fit(StereoRig.ideal((1280, 720), Lens.of(700, 700, 640, 360), 120), eyes, False)
    assert (fit.misfit, round(fit.row_offset_px)) == (None, 0)


def test_a_plain_picture_settles_nothing():
    assert check_fit(ZED, np.full((2, 1080, 1920, 3), 128, np.uint8), True) is None


def test_only_two_views_of_one_scene_are_twins():
    left, right = (cv2.resize(eye, (800, 450)) for eye in EYES)
    assert are_twins((left, right))
    assert not are_twins((left, left))
    assert not are_twins((EYES[0], EYES[1][:, ::-1]))


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_rig_finds_the_same_points_turned(rig, quarters):
    points = np.random.default_rng(0).uniform((-900, -500, 1500), (900, 500, 3000), (20, 3))
    still = np.zeros(3)
    left = cv2.projectPoints(points, still, still, rig.left.matrix, rig.left.distortion)[0][:, 0]
    right, (width, height) = in_right_picture(rig, points).reshape(-1, 2), rig.size
    for _ in range(quarters):
        left, right = (np.c_[height - 1 - px[:, 1], px[:, 0]] for px in (left, right))
        points, width, height = points[:, [1, 0, 2]] * [-1, 1, 1], height, width
    turned = rig.turned(quarters)
    if quarters == 2:
        points = points @ turned.rotation.T + turned.translation_mm
        turned, left, right = turned.swapped(), right, left
    pair = turned.rectified
    left, right = pair.left.points(left), pair.right.points(right)
    np.testing.assert_allclose(left[:, 1], right[:, 1], atol=0.01)
    np.testing.assert_allclose(pair.triangulate(left, (left - right)[:, 0]), points, atol=0.5)
    assert pair.size == rig.size
