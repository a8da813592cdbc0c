"""The motion of the whole picture from optical flow, which needs no detector."""

import cv2
import numpy as np

from calibration import patches
from edge.core import timing
from edge.core.images import rescale
from edge.core.traits import Missing, Value
from edge.wheat.sway.spectra import (
    LIKE_CAMERA,
    MIN_CYCLES,
    NO_RESONANCE,
    STILL,
    TOO_SHORT,
    smoothed,
    sway_spectra,
)
from edge.wheat.tracking.texture import PATCH_PX, texture_of

FLOW_PX = 128  # along the shorter side: coarser patches seldom lie wholly on the background
ROWS = 12  # of patches along it
LEAST_SLOPE = 3.0  # levels a pixel: blank sky and bare stems cannot show which way they moved
LEAST_SWAY_SHARE = 0.0008  # of the shorter side: compression alone moves a patch by less
MIN_SWAYING_SHARE = 0.1  # of the patches: fewer are an insect or a flapping label
MIN_PEAK_RATIO = 2.0  # to the median of the speed's spectrum, which gusts alone leave flat


def _patch_centres(grid: tuple[int, ...], size_px: np.ndarray) -> np.ndarray:
    return (np.indices(grid)[::-1].reshape(2, -1).T + 0.5) / grid[::-1] * size_px


def patch_steps(flow: np.ndarray, size_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patches' places and their (frames, patches, 2) steps, in a picture of that size."""
    return _patch_centres(flow.shape[1:3], size_px), flow.reshape(len(flow), -1, 2) * size_px.min()


class CanopyFlow:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    @timing.stage("canopy flow")
    def step(self, grey: np.ndarray) -> np.ndarray:
        """(rows, columns, 2): each patch's step, as a share of the shorter side. NaN if blank."""
        small = rescale(grey, FLOW_PX / min(grey.shape))
        if self._previous is not None:  # a new working scale can round the size differently
            small = cv2.resize(small, self._previous.shape[::-1])
        texture = texture_of(small)
        previous, self._previous = texture if self._previous is None else self._previous, texture
        grid = tuple(side * ROWS // FLOW_PX for side in small.shape)
        starts = _patch_centres(grid, np.array(small.shape[::-1]))
        ends, unlike = patches.follow(previous, texture, starts, starts, 1, PATCH_PX, LEAST_SLOPE)
        steps = np.where(np.isfinite(unlike)[:, None], (ends - starts) / FLOW_PX, np.nan)
        return steps.reshape(*grid, 2).astype(np.float32)


def canopy_frequency(
    times_s: np.ndarray, steps_px: np.ndarray, camera_px: np.ndarray, short_side_px: int
) -> Value:
    """From the patches' (frames, patches, 2) steps, and the camera's paths at those patches.

    Ears pass in and out of a patch, so it moves as no oscillator does. Its speed still has a peak.
    """
    if not len(camera_px):
        return Missing("the plot is too small")
    camera_steps = np.diff(camera_px, axis=1, prepend=camera_px[:, :1])
    paths = np.nan_to_num(steps_px.transpose(1, 0, 2) - camera_steps).cumsum(1)
    spectra = sway_spectra(times_s, paths, camera_px, np.array(LEAST_SWAY_SHARE * short_side_px))
    if isinstance(spectra, Missing):
        return spectra
    if spectra.sways.mean() < MIN_SWAYING_SHARE:
        return LIKE_CAMERA if spectra.is_shaken.mean() > 0.5 else STILL
    frequencies = spectra.frequencies_hz
    speeds = smoothed(frequencies, (spectra.power * spectra.clear)[spectra.sways] * frequencies**2)
    peaks = frequencies[speeds.argmax(1)]
    middle = float(np.quantile(peaks, np.linspace(0.25, 0.75)).mean())
    overall = speeds.mean(0)
    if np.interp(middle, frequencies, overall) < MIN_PEAK_RATIO * np.median(overall):
        return NO_RESONANCE
    return middle if middle * np.ptp(times_s) >= MIN_CYCLES else TOO_SHORT
