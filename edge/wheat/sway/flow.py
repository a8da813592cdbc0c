"""The canopy's motion from optical flow, which needs no detector."""

from functools import cache

import cv2
import numpy as np

from calibration import patches
from edge.core import timing
from edge.core.images import rescale
from edge.core.traits import Missing, Value, quantile
from edge.wheat.sway.spectra import Resonance, along_main_axis, find_resonances

FLOW_PX = 96  # along the shorter side
PATCH_PX, LEVELS = 8, 1
LEAST_SWAY_PX = 0.075  # at the flow's own resolution
MIN_SWAYING_SHARE = 0.1


@cache
def _patch_centres(height: int, width: int) -> np.ndarray:
    cells = np.indices((height // PATCH_PX, width // PATCH_PX))[::-1].transpose(1, 2, 0)
    return np.ascontiguousarray((cells + 0.5) * PATCH_PX - 0.5, np.float32)


class CanopyFlow:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    @timing.stage("canopy flow")
    def step(self, grey: np.ndarray) -> np.ndarray:
        """(rows, columns, 2): how far each patch has moved since the last picture."""
        small = rescale(grey, FLOW_PX / min(grey.shape))
        previous = small if self._previous is None else self._previous
        # A new working scale can round the size differently.
        self._previous = small = cv2.resize(small, previous.shape[::-1])
        cells = _patch_centres(*small.shape)
        starts = cells.reshape(-1, 2)
        ends, unlike = patches.follow(previous, small, starts, starts, LEVELS, PATCH_PX)
        return ((ends - starts) * np.isfinite(unlike)[:, None]).reshape(cells.shape)


def canopy_frequency(times_s: np.ndarray, steps: np.ndarray) -> Value:
    """`steps` is (frames, patches, 2), from CanopyFlow."""
    paths = (steps - steps.mean(0)).cumsum(0).transpose(1, 0, 2)
    followed_s, least = np.full(len(paths), np.ptp(times_s)), np.full(len(paths), LEAST_SWAY_PX)
    fits = find_resonances(times_s, along_main_axis(paths)[0], followed_s, least)
    found = [fit.frequency_hz for fit in fits if isinstance(fit, Resonance)]
    if len(found) < MIN_SWAYING_SHARE * len(fits):
        found = []
    reasons = [fit for fit in fits if isinstance(fit, Missing)]
    return quantile([*found, *reasons], 0.5, Missing("the plot is too small"))
