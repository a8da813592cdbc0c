from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import drift, patches
from calibration.fit import SWAPPED, check_fit
from calibration.formats import load_calibration
from models.scenes.backdrops import soil
from tests.support import cropstand, in_right_picture


def in_left_picture(rig, points):
    return cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), rig.left.matrix, rig.left.distortion
    )[0][:, 0]


@given(st.floats(-0.8, 0.8), st.floats(-0.5, 0.5), st.floats(500, 8000))
def test_projection_then_triangulation_returns_the_point(rig, x, y, depth):
    point, pair = np.array([[x, y, 1]]) * depth, rig.rectified
    left, right = (
        pair.left.points(in_left_picture(rig, point)),
        pair.right.points(in_right_picture(rig, point)),
    )
    assert left[0, 1] == pytest.approx(right[0, 1], abs=0.01)
    np.testing.assert_allclose(
        pair.triangulate(left, (left - right)[:, 0]), point, atol=depth * 1e-3
    )


def photograph_plane(rig, texture, mm_per_texel, turn, centre_mm):
    """Both raw eyes' views of a flat picture, by following each pixel's ray to it."""
    pixels = np.indices(rig.size[::-1])[::-1].reshape(2, -1).T.astype(np.float32)[:, None]
    to_world = np.c_[cv2.Rodrigues(np.array(turn, float))[0][:, :2] * mm_per_texel, centre_mm]
    eyes = []
    for lens, rotation, shift in (
        (rig.left, np.eye(3), 0),
        (rig.right, rig.rotation, rig.translation_mm),
    ):
        to_camera = rotation @ to_world
        to_camera[:, 2] += shift
        texels = cv2.perspectiveTransform(
            cv2.undistortPoints(pixels, lens.matrix, lens.distortion), np.linalg.inv(to_camera)
        )
        texels = texels.reshape(*rig.size[::-1], 2) + np.float32(texture.shape[1::-1]) / 2
        eyes.append(cv2.remap(texture, texels, None, cv2.INTER_LINEAR, borderValue=(255,) * 3))
    return eyes


def test_the_row_offset_that_calibration_leaves_is_removed(rig):
    ground = soil(np.random.default_rng(0), (1400, 900))
    raw = photograph_plane(rig, ground, 4.0, (0.3, 0, 0), (0, 0, 2000))
    stale = replace(rig, rotation=cv2.Rodrigues(np.array([0.003, 0, 0.001]))[0] @ rig.rotation)
    assert check_fit(rig, raw, False).row_offset_px < 0.15
    assert check_fit(stale, raw, False).row_offset_px > 1.3

    left, right = drift.match(stale.rectified, raw, patches.corners(raw[0], 400, 20))
    explained = np.c_[right, np.ones(len(right))] @ drift.row_offset(left, right)
    left_over = (right - left)[:, 1] - explained
    assert np.median(np.abs(left_over)) < 0.25
    assert check_fit(stale, raw, False).misfit is None
    assert check_fit(stale, raw[::-1], False).misfit == SWAPPED


def test_calibrate_recovers_the_rig_from_chessboard_pictures(rig, tmp_path):
    squares = np.kron(np.indices((7, 10)).sum(0) % 2 * 255, np.ones((40, 40))).astype(np.uint8)
    board = cv2.GaussianBlur(
        cv2.copyMakeBorder(
            cv2.cvtColor(squares, cv2.COLOR_GRAY2BGR),
            *[20] * 4,
            cv2.BORDER_CONSTANT,
            value=(255,) * 3,
        ),
        (0, 0),
        1,
    )
    rng = np.random.default_rng(1)
    for index in range(9):
        centre = (index % 3 * 240 - 180, index // 3 * 130 - 130, rng.uniform(550, 650))
        cv2.imwrite(
            str(tmp_path / f"{index}.jpg"),
            np.hstack(photograph_plane(rig, board, 1.0, rng.uniform(-0.4, 0.4, 3), centre)),
        )
    result = cropstand("calibrate", tmp_path, "--square-mm", 40, "--out", tmp_path / "rig.yml")
    assert result.returncode == 0, result.stderr
    found = load_calibration(tmp_path / "rig.yml").rig(rig.size)
    np.testing.assert_allclose(found.translation_mm, rig.translation_mm, atol=1)
    np.testing.assert_allclose(found.left.matrix, rig.left.matrix, atol=2)

    wrong_board = cropstand(
        "calibrate",
        tmp_path / "0.jpg",
        "--square-mm",
        40,
        "--columns",
        11,
        "--out",
        tmp_path / "other.yml",
    )
    assert "inner corners" in wrong_board.stderr
