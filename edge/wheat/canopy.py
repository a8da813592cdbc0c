"""The canopy's motion from optical flow, which needs no detector."""

import cv2
import numpy as np

from edge.images import rescale
from edge.traits import Missing, Value, quantile
from edge.wheat.spectra import Resonance, along_main_axis, find_resonances

FLOW_PX = 192  # along the shorter side
PATCH_PX = 16
LEAST_SWAY_PX = 0.15  # at the flow's own resolution
MIN_SWAYING_SHARE = 0.1


class CanopyFlow:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._previous: np.ndarray | None = None

    def step(self, image: np.ndarray) -> np.ndarray:
        """(rows, columns, 2): how far each patch has moved since the last picture."""
        small = cv2.cvtColor(rescale(image, FLOW_PX / min(image.shape[:2])), cv2.COLOR_BGR2GRAY)
        previous = (
            self._previous
            if self._previous is not None and self._previous.shape == small.shape
            else small
        )
        self._previous = small
        flow = self._flow.calc(previous, small, None)  # type: ignore[call-overload]
        patches = (small.shape[1] // PATCH_PX, small.shape[0] // PATCH_PX)
        return cv2.resize(flow, patches, interpolation=cv2.INTER_AREA)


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
