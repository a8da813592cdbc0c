"""An ear's motion from its own texture.

A box flickers by a tenth of its length where ears overlap, which can be more than they sway.
The patch inside it gives each step to a fraction of a pixel, and the boxes stop those drifting.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.linalg import solveh_banded

from calibration import patches
from edge.core import timing
from edge.core.images import sample
from edge.wheat.detecting.detections import Detections
from edge.wheat.tracking.tracks import MIN_SIGHTINGS, Track, gaps_to

PATCH_PX = 8  # it fits inside an ear at the detector's scale, and is OpenCV's fastest size
CONTRAST_LEVELS = 24  # root mean square: edges five times as strong still fit in a byte
LOST_RATIO = 2.5  # to the median patch's change: beyond it, another ear has passed in front
STEP_TRUST = 300.0  # the variance of a box's centre over that of a step
_SPOTS = np.mgrid[-3:4:2, -3:4:2].reshape(2, -1).T.astype(np.float32)


def texture_of(grey: np.ndarray) -> np.ndarray:
    """Fine detail at a fixed contrast, which stays the same as exposure and clouds change."""
    shading = cv2.blur(grey, (PATCH_PX + 1,) * 2)
    gain = CONTRAST_LEVELS / (cv2.norm(grey, shading, cv2.NORM_L2) / grey.size**0.5 + 1)
    return cv2.addWeighted(grey, gain, shading, -gain, 128)


class EarTexture:
    def __init__(self) -> None:
        self._texture = np.zeros((0, 0), np.uint8)

    @timing.stage("ear texture")
    def carry(
        self, grey: np.ndarray, scale: float, ears: Detections, expected_steps_px: np.ndarray
    ) -> tuple[Detections, np.ndarray]:
        """Those of the last picture's ears that can be followed into this one, and their indices.

        `grey` is at that scale of the ears' coordinates.
        """
        before, self._texture = self._texture, texture_of(grey)
        if not len(ears) or before.shape != grey.shape:
            return ears[:0], np.zeros(0, int)
        starts = ears.centres_px * scale
        guesses = starts + expected_steps_px * scale
        ends, unlike = patches.follow(before, self._texture, starts, guesses, 2, PATCH_PX)
        # Unrelated patches differ by more than their own contrast, as do any two of blank sky.
        contrasts = cv2.absdiff(sample(self._texture, ends[:, None] + _SPOTS), np.array([128.0]))
        usual = np.sort(unlike)[len(unlike) // 2]
        limits = np.minimum(LOST_RATIO * usual + 1, contrasts.mean(1))
        followed = np.flatnonzero(unlike < limits)
        steps = ((ends - starts) / scale).astype(np.float32)
        return replace(ears, centres_px=ends / scale, steps_px=steps)[followed], followed


def steadied(track: Track) -> Track:
    """With centres that agree best with both the boxes and the steps."""
    centres, spans = track.seen.centres_px, np.diff(track.frames)
    measured = (spans == 1) & np.isfinite(track.seen.steps_px[1:, 0])
    if measured.sum() < MIN_SIGHTINGS:
        return track
    known, steps = track.frames[1:][measured], track.seen.steps_px[1:][measured]
    # An unmeasured step is like its neighbours, the more so the nearer and steadier they are.
    middles = (track.frames[1:] + track.frames[:-1] + 1) / 2
    expected = np.stack([np.interp(middles, known, axis) for axis in steps.T], 1) * spans[:, None]
    doubt_px2 = np.median(np.diff(steps, axis=0) ** 2) * (gaps_to(known, middles) * spans) ** 2
    flicker_px2 = np.mean((np.diff(centres, axis=0) - expected)[spans == 1] ** 2) + 1e-6
    trust = 1 / (1 / STEP_TRUST + doubt_px2 / flicker_px2)

    bands = np.array([1 + np.r_[trust, 0] + np.r_[0, trust], np.r_[-trust, 0]])
    targets = centres - np.diff(trust[:, None] * expected, axis=0, prepend=0, append=0)
    centres = solveh_banded(bands, targets, lower=True, check_finite=False)
    return replace(track.with_sightings(centres_px=centres), is_steadied=measured.mean() > 0.75)
