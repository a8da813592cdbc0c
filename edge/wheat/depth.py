"""Ears in millimetres: PSMNet says roughly where each lies, and patch tracking says exactly."""

import cv2
import numpy as np

from calibration.drift import follow_patches
from calibration.rig import StereoRig, Window
from edge.images import sample
from edge.inference.runner import Runner
from edge.inference.stereo import disparity_map

NEAREST_EAR_MM = 450.0
GUIDE_PX = 480  # across
GUIDE_EVERY_S = 5.0
MAX_ROW_ERROR_PX = 2.5
MIN_DISPARITY_PX = 4.0
SURFACE_STEP = 8
PATCH_PX, SEARCH_PX = 9, 12


def _best_along_rows(
    left: np.ndarray, right: np.ndarray, centres_px: np.ndarray, guesses: np.ndarray
) -> np.ndarray:
    """The guide often gives what lies behind a thin ear, so the search leans toward the camera."""
    reach = np.array([SEARCH_PX, int(MAX_ROW_ERROR_PX)])
    middles = guesses - [SEARCH_PX / 2, 0]
    for centre, middle in zip(centres_px.tolist(), middles, strict=True):
        patch = cv2.getRectSubPix(left, (PATCH_PX, PATCH_PX), centre)
        strip = cv2.getRectSubPix(right, (2 * reach + PATCH_PX).tolist(), middle.tolist())
        middle += cv2.minMaxLoc(cv2.matchTemplate(strip, patch, cv2.TM_CCOEFF_NORMED))[3] - reach
    return middles


class EarDepth:
    def __init__(self, runner: Runner, rig: StereoRig) -> None:
        self._runner, self.rig = runner, rig
        self._scale = min(GUIDE_PX / rig.size[0], 1.0)
        self._guide: np.ndarray = np.zeros((1, 1), np.float32)
        self._guide_s = -np.inf
        self.surface_mm = np.zeros((0, 3))  # points on the canopy, as last seen
        self.surface_px: np.ndarray = np.zeros((0, 2))

    def _refresh(self, left: np.ndarray, right: np.ndarray) -> None:
        pair, whole = self.rig.rectified, Window(0, 0, *self.rig.size)
        eyes = pair.left.picture(left, whole), pair.right.picture(right, whole)
        dense = disparity_map(
            self._runner, *eyes, pair.depth_times_disparity / NEAREST_EAR_MM, self._scale
        )
        coarse = dense[::SURFACE_STEP, ::SURFACE_STEP].clip(MIN_DISPARITY_PX)
        # Ears are the nearest things around them, and sway away from where the guide saw them.
        self._guide = cv2.dilate(coarse, np.ones((3, 3), np.uint8))
        self.surface_px = np.indices(coarse.shape)[::-1].reshape(2, -1).T * SURFACE_STEP
        self.surface_mm = pair.triangulate(self.surface_px, coarse.ravel())

    def locate(
        self, left: np.ndarray, right: np.ndarray, time_s: float, centres_px: np.ndarray
    ) -> np.ndarray:
        """(ears, 3) in the left camera's frame, with NaN where the eyes do not agree."""
        if time_s - self._guide_s >= GUIDE_EVERY_S:
            self._refresh(left, right)
            self._guide_s = time_s
        if not len(centres_px):
            return np.zeros((0, 3), np.float32)
        pair = self.rig.rectified
        own = pair.left.points(centres_px)
        rough = pair.triangulate(own, sample(self._guide, own[None] / SURFACE_STEP)[0])
        left, right = (cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in (left, right))
        guesses = _best_along_rows(left, right, centres_px, self.rig.in_right_picture(rough))
        partners, followed = follow_patches(left, right, centres_px, guesses, 0, PATCH_PX)
        disparity, row_error = (own - pair.right.points(partners)).T
        good = followed & (np.abs(row_error) < MAX_ROW_ERROR_PX) & (disparity > MIN_DISPARITY_PX)
        return pair.triangulate(own, np.where(good, disparity, np.nan)).astype(np.float32)
