"""Whether a picture holds wheat, and by how much to resize it for the network."""

from collections.abc import Callable

import numpy as np

from edge.core.images import rescale
from edge.inference.runner import Runner
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections
from edge.wheat.detecting.detector import start_detecting

# An ear's length is taken as the longer side of its box.
GOOD_EAR_PX = (33, 70)  # the network is most accurate when the median ear is this long
EAR_MM = 70  # an ear of 90 mm at a slant
USUAL_SHORT_SIDE_PX = 512  # that of the training photos
MIN_EVIDENCE = 0.015  # other plants seldom give as much; see `_evidence`
SEARCH_AGAIN_S = 2.0  # a search costs about five frames


def usual_scale(height: int, width: int) -> float:
    return min(USUAL_SHORT_SIDE_PX / min(height, width), 1.0)


def largest_scale(height: int, width: int) -> float:
    """Enlarging adds no detail, and costs by area."""
    return max(2 * usual_scale(height, width), 1.0)


def fitting_scale(ear_px: float, preferred: float) -> float:
    """The scale nearest the preferred one at which ears of this length are found well."""
    return float(np.clip(preferred, *np.divide(GOOD_EAR_PX, ear_px)))


def _evidence(ears: Detections, image: np.ndarray) -> np.ndarray:
    """Of wheat, from each box. Look-alikes and parts of ears give short or doubtful boxes."""
    lengths = ears.sides_px.max(1) / np.sqrt(image.shape[0] * image.shape[1])
    return (ears.scores - MIN_EAR_SCORE).clip(0) ** 2 * lengths


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def working_scale(
    runner: Runner, image: np.ndarray, mm_per_px: float | None = None
) -> float | None:
    """None if no scale shows wheat. `mm_per_px` is at the canopy, where stereo has measured it.

    The whole picture is searched, from a quarter of the expected scale upwards in doublings.
    """
    usual, largest = usual_scale(*image.shape[:2]), largest_scale(*image.shape[:2])
    expected = usual
    if mm_per_px:
        expected = min(fitting_scale(EAR_MM / mm_per_px, usual), largest)
        largest = min(largest, 2 * expected)
    found, best, scale = [], None, expected / 4
    while scale <= largest:
        ears = start_detecting(runner, rescale(image, scale), MIN_EAR_SCORE)()
        found.append(ears.scaled(1 / scale))
        ears = Detections.concatenate(found)
        if (evidence := _evidence(ears, image)).sum() >= MIN_EVIDENCE:
            ear_px = _weighted_median(ears.sides_px.max(1), evidence)
            best = min(fitting_scale(ear_px, usual), largest)
            if scale >= max(best, expected):  # else smaller ears may yet appear
                break
        scale *= 2
    return best


class VideoScale:
    """A video's working scale. It is searched for again for as long as frames show little wheat."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._confirmed_s = runner, -np.inf
        self._found: float | None = None
        self.shows_wheat = False

    def choose(
        self, image: np.ndarray, time_s: float, mm_per_px: Callable[[], float | None]
    ) -> float:
        if time_s - self._confirmed_s > SEARCH_AGAIN_S:
            scale = working_scale(self._runner, image, mm_per_px())
            self.shows_wheat, self._confirmed_s = scale is not None, time_s
            # A new scale interrupts the optical flow, so the old one stays while it is good.
            good = GOOD_EAR_PX[1] / GOOD_EAR_PX[0]
            if scale and not (self._found and 1 / good < scale / self._found < good):
                self._found = scale
        return self._found or usual_scale(*image.shape[:2])

    def confirmed(self, ears: Detections, image: np.ndarray, time_s: float) -> Detections:
        """Hands back the ears found in this picture, having noted whether they are enough."""
        if _evidence(ears, image).sum() >= MIN_EVIDENCE:
            self._confirmed_s = time_s
        return ears
