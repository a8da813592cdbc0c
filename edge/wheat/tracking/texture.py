"""An ear's motion from its own texture.

A box flickers by a tenth of its length where ears overlap, which can be more than they sway.
The patch inside it gives each step to a fraction of a pixel, and the boxes stop those drifting.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.linalg import solveh_banded

from calibration import patches
from edge.core import polylines, timing
from edge.wheat.tracking.tracks import Track, earlier_places

PATCH_PX = 8
# A patch is lost when it changes by this many times the median, and by more than noise.
MAX_UNLIKE, NOISE_LEVELS = 2.5, 1.0
STEP_TRUST = 300.0  # the variance of a box's centre over that of a step
MAX_SURPRISE_SHARE = 0.35  # of an ear's size, between its step and its box's
MAX_JERK = 6.0  # times the usual change between steps
LEAST_STEPS_SHARE = 0.3


class TextureSteps:
    def __init__(self) -> None:
        self._image: np.ndarray | None = None
        self._ids, self._centres_px = np.zeros(0, int), np.zeros((0, 2))

    @timing.stage("ear texture")
    def measure(self, grey: np.ndarray, ids: np.ndarray, centres_px: np.ndarray) -> np.ndarray:
        """How far each ear has moved since the last picture, or NaN."""
        steps = np.full((len(ids), 2), np.nan, np.float32)
        now, before = earlier_places(ids, self._ids)
        if len(now) and self._image is not None and self._image.shape == grey.shape:
            were, unlike = patches.follow(
                grey, self._image, centres_px[now], self._centres_px[before], 1, PATCH_PX
            )
            followed = unlike < MAX_UNLIKE * np.sort(unlike)[len(unlike) // 2] + NOISE_LEVELS
            steps[now[followed]] = (centres_px[now] - were)[followed]
        self._image, self._ids, self._centres_px = grey, ids, centres_px
        return steps


def _usable(track: Track) -> np.ndarray:
    """For each pair of successive sightings, whether the step between them was measured."""
    steps = track.seen.steps_px[1:]
    surprises = polylines.norms(steps - np.diff(track.seen.centres_px, axis=0))
    usable = (np.diff(track.frames) == 1) & (surprises < MAX_SURPRISE_SHARE * track.size_px)
    if usable.sum() > 5:
        # Spikelets repeat along an ear, so a patch can lock on to the wrong one for a frame.
        own = steps[usable]
        jerks = polylines.norms(own - cv2.medianBlur(own.reshape(-1, 1, 2), 5)[:, 0])
        usable[usable] = jerks <= MAX_JERK * np.median(polylines.norms(np.diff(own, axis=0)))
    return usable


def steadied(track: Track) -> Track:
    """With centres that agree best with both the boxes and the steps."""
    centres, usable = track.seen.centres_px, _usable(track)
    if usable.sum() < max(LEAST_STEPS_SHARE * len(track.frames), 3):
        return track
    known, steps = track.frames[1:][usable], track.seen.steps_px[1:][usable]
    # An unmeasured step is like its neighbours, the more so the nearer and steadier they are.
    middles, spans = (track.frames[1:] + track.frames[:-1] + 1) / 2, np.diff(track.frames)
    expected = np.stack([np.interp(middles, known, axis) for axis in steps.T], 1) * spans[:, None]
    following = np.searchsorted(known, middles).clip(1, len(known) - 1)
    reach = np.minimum(np.abs(known[following] - middles), np.abs(known[following - 1] - middles))
    doubt_px2 = np.median(np.diff(steps, axis=0) ** 2) * (reach * spans) ** 2
    flicker_px2 = np.mean((np.diff(centres, axis=0) - expected)[spans == 1] ** 2) + 1e-6
    trust = 1 / (1 / STEP_TRUST + doubt_px2 / flicker_px2)

    bands = np.array([1 + np.r_[trust, 0] + np.r_[0, trust], np.r_[-trust, 0]])
    targets = centres - np.diff(trust[:, None] * expected, axis=0, prepend=0, append=0)
    centres = solveh_banded(bands, targets, lower=True, check_finite=False)
    return replace(track, seen=replace(track.seen, centres_px=centres), is_steadied=True)
