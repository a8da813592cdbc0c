"""Calibrates a stereo rig from pictures of a chessboard."""

import cv2
import numpy as np

from calibration.errors import CalibrationError
from calibration.files import Size
from calibration.rig import Lens, StereoRig

MIN_VIEWS = 8
MAX_ERROR_PX = 1.0
MIN_TILT_SPREAD_DEG = 15.0

View = tuple[np.ndarray, np.ndarray]  # the corners in the left and in the right eye


def find_board(left: np.ndarray, right: np.ndarray, pattern: Size) -> View | None:
    (in_left, left_px), (in_right, right_px) = (
        cv2.findChessboardCornersSB(
            cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY), pattern, flags=cv2.CALIB_CB_ACCURACY
        )
        for eye in (left, right)
    )
    if not (in_left and in_right):
        return None
    left_px, right_px = left_px.reshape(-1, 2), right_px.reshape(-1, 2)
    # A board looks the same upside down, so the eyes may number it from opposite ends.
    same_way = (left_px[-1] - left_px[0]) @ (right_px[-1] - right_px[0]) > 0
    return left_px, right_px if same_way else right_px[::-1].copy()


def calibrate(
    views: list[View], size: Size, pattern: Size, square_mm: float
) -> tuple[StereoRig, float]:
    """The rig, and its reprojection error in pixels."""
    if len(views) < MIN_VIEWS:
        raise CalibrationError(
            f"both eyes show the whole board in {len(views)} pictures, and {MIN_VIEWS} are needed; "
            "--columns and --rows count inner corners"
        )
    board = np.zeros((pattern[0] * pattern[1], 3), np.float32)
    board[:, :2] = np.indices(pattern).T.reshape(-1, 2) * square_mm
    boards, (lefts, rights) = [board] * len(views), zip(*views, strict=True)
    _, left_matrix, left_distortion, turns, _ = cv2.calibrateCamera(
        boards, lefts, size, np.eye(3), np.zeros(5)
    )
    _, right_matrix, right_distortion, *_ = cv2.calibrateCamera(
        boards, rights, size, np.eye(3), np.zeros(5)
    )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    # Views that all face the same way fit well with any focal length.
    if np.abs(normals @ normals.T).min() > np.cos(np.radians(MIN_TILT_SPREAD_DEG)):
        raise CalibrationError(
            "the board faces the same way in every picture; tilt it between them"
        )
    (
        error_px,
        left_matrix,
        left_distortion,
        right_matrix,
        right_distortion,
        rotation,
        translation,
        *_,
    ) = cv2.stereoCalibrate(
        boards,
        lefts,
        rights,
        left_matrix,
        left_distortion,
        right_matrix,
        right_distortion,
        size,
        flags=cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    if error_px > MAX_ERROR_PX:
        raise CalibrationError(f"the fit is {error_px:.1f} px off; hold the board flat and still")
    lenses = (
        Lens(left_matrix, left_distortion.ravel()),
        Lens(right_matrix, right_distortion.ravel()),
    )
    return StereoRig(size, *lenses, rotation, translation.ravel()), error_px
