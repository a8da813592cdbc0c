"""What the dense maps show along a stem: its uppermost ear, tassel and flag leaf's collar."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from edge.core import polylines
from edge.core.traits import Missing
from edge.corn.detecting import keypoints
from edge.corn.detecting.organs import LINE_POINTS, across

MIN_LANDMARK_SCORE, MIN_LANDMARK_SHARE = 0.1, 0.62  # of the map's peak, and of its mass near that
TASSEL_SCORES = (0.15, 0.3)  # between them, it is unclear whether there is one
NO_EAR = Missing("no ear is clearly visible")
OLD_WEIGHTS = Missing("these weights do not know tassels")
TOO_YOUNG = Missing("the plant has no tassel yet")
HIDDEN_TOP = Missing("the top of the plant is not clearly visible")


@dataclass(frozen=True)
class Landmarks:
    """Places are indices into the stem's points, with fractions."""

    ear: float | Missing
    has_tassel: bool | Missing
    flag_collar: float | Missing


def _peaks(heights: np.ndarray, missing: Missing) -> list[float | Missing]:
    """The place along each stem that holds most of a map's mass. A rival node leaves it unknown."""
    count, mass = heights.shape[1], heights**2 + 1e-12
    near = mass * (np.abs(np.arange(count) - heights.argmax(1, keepdims=True)) <= count // 30)
    clear = heights.max(1) >= MIN_LANDMARK_SCORE
    clear &= near.sum(1) >= MIN_LANDMARK_SHARE * mass.sum(1)
    places = near @ np.linspace(0, LINE_POINTS - 1, count) / near.sum(1)
    return [place if ok else missing for place, ok in zip(places.tolist(), clear, strict=True)]


def _by_tassel(tassel: float, ear: float | Missing, flag_collar: float | Missing) -> Landmarks:
    if tassel < TASSEL_SCORES[0]:
        return Landmarks(TOO_YOUNG, False, TOO_YOUNG)
    if tassel < TASSEL_SCORES[1]:
        return Landmarks(ear, HIDDEN_TOP, HIDDEN_TOP)
    return Landmarks(ear, True, flag_collar)


def find_landmarks(stems: np.ndarray, maps: np.ndarray) -> list[Landmarks]:
    spots = polylines.resample(stems, 4 * LINE_POINTS)

    def along(index: int, reach_px: int = 2) -> np.ndarray:
        offsets_px = np.arange(-reach_px, reach_px + 1, 2, dtype=np.float32)
        return across(maps[index], spots, offsets_px).max(2)

    # Every node looks a little like a joint, but only one has an ear rising beside it.
    rising = np.roll(uniform_filter1d(along(keypoints.EAR_MAP, 16), 14), -12, 1).clip(0)
    ears = _peaks(along(keypoints.JOINT_MAP) * np.sqrt(2 * rising), NO_EAR)
    if len(maps) <= keypoints.FLAG_MAP:
        return [Landmarks(ear, OLD_WEIGHTS, OLD_WEIGHTS) for ear in ears]
    tassels = along(keypoints.TASSEL_MAP)[:, -LINE_POINTS // 3 :].mean(1)
    return list(map(_by_tassel, tassels, ears, _peaks(along(keypoints.FLAG_MAP), HIDDEN_TOP)))
