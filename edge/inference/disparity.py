"""Dense disparity for a window of a raw stereo pair, at any scale."""

from dataclasses import dataclass, replace

import numpy as np

from calibration.rig import Eyes, RectifiedPair, Window
from edge.core import timing
from edge.core.images import rescale, sample
from edge.inference import stereo
from edge.inference.networks import MAX_SEARCH_PX, PADDING_GREY, STEREO
from edge.inference.runner import Runner


@dataclass(frozen=True)
class DisparityMap:
    """Disparities, and the positions that methods take, are in full-size rectified pixels."""

    values: np.ndarray
    left: np.ndarray  # the rectified left picture, pixel for pixel with `values`
    scale: float
    origin: np.ndarray  # of `values`, in the rectified picture at `scale`

    def at(self, rectified_px: np.ndarray) -> np.ndarray:
        """For (rows, columns, 2) positions. The map's edges repeat."""
        return sample(self.values, (rectified_px + 0.5) * self.scale - 0.5 - self.origin)

    def positions(self, map_px: np.ndarray) -> np.ndarray:
        """Where these x, y of `values` lie."""
        return (map_px + self.origin + 0.5) / self.scale - 0.5


def search_px(span_px: float, scale: float) -> int:
    """What the network searches, in its own pixels, to cover this span of disparities."""
    step = STEREO.side_multiple
    return min(int(np.ceil(span_px * scale / step)) * step, MAX_SEARCH_PX)


@timing.stage("rectifying")
def disparity_in(
    runner: Runner,
    eyes: Eyes,
    pair: RectifiedPair,
    corners_px: np.ndarray,
    scale: float,
    max_disparity_px: float,
) -> DisparityMap:
    """`corners_px` are the window's top left and bottom right. The cost grows with the range."""
    origin, end = (corners_px * scale).astype(int)
    search = search_px(max_disparity_px, scale)
    small, window = pair.scaled(scale), Window(*origin.tolist(), *(end - origin).tolist())
    wider = replace(window, left=window.left - search, width=window.width + search)
    left = small.left.picture(rescale(eyes[0], scale), window, PADDING_GREY)
    right = small.right.picture(rescale(eyes[1], scale), wider, PADDING_GREY)
    values = stereo.match(runner, left, right) / np.float32(scale)
    return DisparityMap(values, left, scale, origin)
