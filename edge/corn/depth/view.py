"""Both eyes around the plants, read as if rectified without rectifying more than is read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibration import drift, patches
from calibration.rig import Eyes, RectifiedPair
from edge.canopy.plots import CORN
from edge.core import timing
from edge.core.images import sample
from edge.corn.detecting.outline import Outline
from edge.inference.disparity import DisparityMap, disparity_in
from edge.inference.runner import Runner

MARGIN_PX = 24  # context for PSMNet around the plants
DRIFT_CORNERS = 100  # four times what the fit needs


@dataclass(frozen=True)
class StereoView:
    """Positions are rectified pixels of the whole picture."""

    eyes: Eyes  # raw
    pair: RectifiedPair
    row_offset: np.ndarray  # see drift.row_offset
    guide: DisparityMap

    def disparity_of(self, points_mm: np.ndarray) -> np.ndarray:
        return self.pair.depth_times_disparity / (points_mm @ self.pair.left.turn[2])

    def in_raw_right(self, rectified_px: np.ndarray) -> np.ndarray:
        lower_px = rectified_px @ self.row_offset[:2] + self.row_offset[2]
        return self.pair.right.raw_points(rectified_px + lower_px[..., None] * [0, 1])


def strips(
    raw: np.ndarray,
    to_raw: Callable[[np.ndarray], np.ndarray],
    starts: np.ndarray,
    width: int,
    rows: np.ndarray,
) -> np.ndarray:
    """(width, rows, points, BGR): pixels rightward from each start, on rows offset from it."""
    # A lens bends a short row into a parabola, which three knots describe.
    knots = starts + np.outer([0, 0.5, 1], [width - 1, 0])[:, None]
    bent = to_raw(knots)
    down = (bent[2] - bent[0])[:, ::-1] * [-1, 1] / (width - 1)
    share, ones = np.linspace(0, 1, width)[:, None], np.ones((width, len(rows)))
    blend = [(2 * share - 1) * (share - 1), 4 * share * (1 - share), share * (2 * share - 1), rows]
    weights = np.stack([share * ones for share in blend], -1).reshape(-1, 4).astype(np.float32)
    spots = weights @ np.concatenate([bent, down[None]]).reshape(4, -1).astype(np.float32)
    return sample(raw, spots.reshape(len(weights), -1, 2)).reshape(width, len(rows), -1, 3)


@timing.stage("rectifying")
def view_around(
    runner: Runner, eyes: Eyes, pair: RectifiedPair, plants: list[Outline], scale: float
) -> StereoView:
    """PSMNet runs once, on the box around these plants at this scale."""
    inside = pair.left.points(np.vstack([plant.corners for plant in plants])).clip(0, pair.size)
    box = np.array([inside.min(0) - MARGIN_PX, inside.max(0) + MARGIN_PX])
    nearest_px = pair.depth_times_disparity / CORN.nearest_mm
    guide = disparity_in(runner, eyes, pair, box, scale, nearest_px)
    corners = patches.corners(guide.left, DRIFT_CORNERS, round(MARGIN_PX * scale))
    rough = guide.values[tuple(corners[:, ::-1].astype(int).T)]
    matches = drift.match(pair, eyes, guide.positions(corners), rough)
    return StereoView(eyes, pair, drift.row_offset(*matches), guide)
