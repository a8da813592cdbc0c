"""Ears in millimetres: PSMNet says roughly where each lies, and patch tracking says exactly."""

import math

import cv2
import numpy as np

from calibration import patches
from calibration.rig import Eyes, StereoRig
from edge.canopy.cloud import NEAREST_MM
from edge.core import polylines, timing
from edge.core.images import sample
from edge.inference.disparity import disparity_in
from edge.inference.runner import Runner
from edge.wheat.tracking.texture import PATCH_PX
from edge.wheat.tracking.tracks import earlier_places

GUIDE_PX = 480  # across: enough to come within the search of each ear
GUIDE_EVERY_S = 5.0  # the canopy's shape hardly changes
MATCH_EVERY_S = 0.09  # every third frame of 30, which is still six matches in a fast swing
SEARCH_EVERY_MATCHES = 20  # so a wrong partner lasts two seconds at most
SEARCH_PX = 12  # about the guide's error at a thin ear
MAX_UNLIKE_LEVELS = 25.0  # beyond this, one eye sees another ear in front
MAX_ROW_ERROR_PX = 2.5  # twice what the factory's calibration leaves
MIN_DISPARITY_PX = 4.0  # at less, half a pixel is over a tenth of the distance


def matched_frames_share(times_s: np.ndarray) -> float:
    return 1 / math.ceil(MATCH_EVERY_S * (len(times_s) - 1) / (times_s[-1] - times_s[0]))


def _best_along_rows(
    left: np.ndarray, right: np.ndarray, centres_px: np.ndarray, guesses: np.ndarray, rig: StereoRig
) -> np.ndarray:
    """The guide often gives what lies behind a thin ear, so the search leans toward the camera."""
    nearer = polylines.unit(rig.translation_mm[:2]).round()  # up or down for a portrait camera
    reach = np.where(nearer, SEARCH_PX, int(MAX_ROW_ERROR_PX))
    middles = guesses + nearer * SEARCH_PX / 2
    for centre, middle in zip(centres_px.tolist(), middles, strict=True):
        patch = cv2.getRectSubPix(left, (PATCH_PX, PATCH_PX), centre)
        strip = cv2.getRectSubPix(right, (2 * reach + PATCH_PX).tolist(), middle.tolist())
        middle += cv2.minMaxLoc(cv2.matchTemplate(strip, patch, cv2.TM_CCOEFF_NORMED))[3] - reach
    return middles


class EarDepth:
    def __init__(self, runner: Runner, rig: StereoRig) -> None:
        self._runner, self.rig = runner, rig
        self._guide: np.ndarray = np.zeros((1, 1), np.float32)
        self._guide_s = self._matched_s = -np.inf
        self._ids, self._offsets_px, self._rounds = np.zeros(0, int), np.zeros((0, 2)), 0
        self.surface_mm = np.zeros((0, 3))  # points on the canopy, as last seen
        self.surface_px: np.ndarray = np.zeros((0, 2))

    def _keep_fresh(self, eyes: Eyes, time_s: float) -> None:
        if time_s - self._guide_s < GUIDE_EVERY_S:
            return
        pair, self._guide_s = self.rig.rectified, time_s
        scale, whole = min(GUIDE_PX / max(pair.size), 1.0), np.array([(0, 0), pair.size])
        nearest_px = pair.depth_times_disparity / NEAREST_MM
        dense = disparity_in(self._runner, eyes, pair, whole, scale, nearest_px).values
        cells = (whole[1] // PATCH_PX).tolist()
        coarse = cv2.resize(dense, cells, interpolation=cv2.INTER_NEAREST).clip(MIN_DISPARITY_PX)
        # Ears are the nearest things around them, and sway away from where the guide saw them.
        self._guide = cv2.dilate(coarse, np.ones((3, 3), np.uint8))
        rectified_px = np.indices(coarse.shape)[::-1].reshape(2, -1).T * PATCH_PX
        self.surface_mm = pair.triangulate(rectified_px, coarse.ravel())
        self.surface_px = self.surface_mm / self.surface_mm[:, 2:] @ self.rig.left.matrix[:2].T

    @timing.stage("ear depth")
    def mm_per_px(self, eyes: Eyes, time_s: float) -> float:
        """In the nearer half of the view, which is where ears show."""
        self._keep_fresh(eyes, time_s)
        return self.rig.rectified.baseline_mm / float(np.quantile(self._guide, 0.75))

    @timing.stage("ear depth")
    def locate(
        self, eyes: Eyes, time_s: float, centres_px: np.ndarray, ids: np.ndarray
    ) -> np.ndarray:
        """(ears, 3) in the left camera's frame.

        It is NaN where the eyes do not agree, and for every ear of a frame too soon after the last.
        """
        self._keep_fresh(eyes, time_s)
        if not len(centres_px) or time_s - self._matched_s < MATCH_EVERY_S:
            return np.full((len(centres_px), 3), np.nan, np.float32)
        left, right = map(patches.grey, eyes)
        pair = self.rig.rectified
        rectified, guesses = pair.left.points(centres_px), np.zeros_like(centres_px)

        # A known ear's partner is where it was. Each is searched for afresh now and then.
        now, before = earlier_places(ids, self._ids)
        guesses[now] = centres_px[now] + self._offsets_px[before]
        self._rounds += 1
        search = np.ones(len(ids), bool)
        search[now] = (ids[now] + self._rounds) % SEARCH_EVERY_MATCHES == 0
        if search.any():
            (guided,) = sample(self._guide, rectified[None, search] / PATCH_PX)
            rough = rectified[search] - np.outer(guided, [1, 0])
            guesses[search] = _best_along_rows(
                left, right, centres_px[search], pair.right.raw_points(rough), self.rig
            )

        partners, unlike = patches.follow(left, right, centres_px, guesses, 0, PATCH_PX)
        disparity, row_error = (rectified - pair.right.points(partners)).T
        good = (np.abs(row_error) < MAX_ROW_ERROR_PX) & (disparity > MIN_DISPARITY_PX)
        good &= unlike < MAX_UNLIKE_LEVELS
        self._ids, self._offsets_px = ids[good], (partners - centres_px)[good]
        self._matched_s = time_s
        return pair.triangulate(rectified, np.where(good, disparity, np.nan)).astype(np.float32)
