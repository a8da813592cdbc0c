"""Both eyes around the plants, read as if rectified without rectifying more than is read."""

from dataclasses import dataclass

import numpy as np

from calibration import drift, patches
from calibration.rig import RectifiedEye, RectifiedPair, Window
from edge.core import timing
from edge.core.images import rescale, sample
from edge.inference import stereo
from edge.inference.networks import MAX_SEARCH_PX, PADDING_GREY, STEREO
from edge.inference.runner import Runner

NEAREST_PLANT_MM = 700.0
MARGIN_PX = 24
DRIFT_CORNERS, CORNER_SPACING_PX = 100, 20


@dataclass(frozen=True)
class StereoView:
    """Positions are rectified pixels of the whole picture."""

    eyes: tuple[np.ndarray, np.ndarray]  # raw
    pair: RectifiedPair
    row_offset: np.ndarray  # see drift.row_offset
    guide: np.ndarray  # PSMNet's disparity in full-size pixels, for a shrunken window
    guide_scale: float
    guide_origin: np.ndarray

    def rough_disparity(self, lines: np.ndarray) -> np.ndarray:
        return sample(self.guide, (lines + 0.5) * self.guide_scale - 0.5 - self.guide_origin)

    def left_strips(self, starts: np.ndarray, width: int, rows: np.ndarray) -> np.ndarray:
        return _strips(self.eyes[0], self.pair.left, starts, width, rows, np.zeros(3))

    def right_strips(self, starts: np.ndarray, width: int, rows: np.ndarray) -> np.ndarray:
        return _strips(self.eyes[1], self.pair.right, starts, width, rows, self.row_offset)


def _strips(
    raw: np.ndarray,
    eye: RectifiedEye,
    starts: np.ndarray,
    width: int,
    rows: np.ndarray,
    row_offset: np.ndarray,
) -> np.ndarray:
    """(width, rows, points, BGR): pixels rightward from each start, on rows offset from it."""
    # A lens bends a short row into a parabola, which three knots describe.
    knots = starts + np.outer([0, 0.5, 1], [width - 1, 0])[:, None]
    knots[..., 1] += knots @ row_offset[:2] + row_offset[2]
    bent = eye.raw_points(knots)
    down = (bent[2] - bent[0])[:, ::-1] * [-1, 1] / (width - 1)
    share, ones = np.linspace(0, 1, width)[:, None], np.ones((width, len(rows)))
    blend = [(2 * share - 1) * (share - 1), 4 * share * (1 - share), share * (2 * share - 1), rows]
    weights = np.stack([own * ones for own in blend], -1).reshape(-1, 4).astype(np.float32)
    spots = weights @ np.concatenate([bent, down[None]]).reshape(4, -1).astype(np.float32)
    return sample(raw, spots.reshape(len(weights), -1, 2)).reshape(width, len(rows), -1, 3)


def guide_search_px(pair: RectifiedPair, scale: float) -> int:
    return min(STEREO.padded(pair.depth_times_disparity / NEAREST_PLANT_MM * scale), MAX_SEARCH_PX)


@timing.stage("rectifying")
def view_around(
    runner: Runner,
    eyes: tuple[np.ndarray, np.ndarray],
    pair: RectifiedPair,
    rectified_px: np.ndarray,
    scale: float,
) -> StereoView:
    """PSMNet runs once, on the box around these points at this scale."""
    inside = rectified_px.clip(0, pair.size)
    origin = ((inside.min(0) - MARGIN_PX) * scale).astype(int)
    size = ((inside.max(0) + MARGIN_PX) * scale - origin).astype(int)
    small, search = pair.scaled(scale), guide_search_px(pair, scale)
    window = Window(*origin.tolist(), *size.tolist())
    wider = Window(window.left - search, window.top, window.width + search, window.height)
    left = small.left.picture(rescale(eyes[0], scale), window, PADDING_GREY)
    right = small.right.picture(rescale(eyes[1], scale), wider, PADDING_GREY)
    guide = stereo.match(runner, left, right) / np.float32(scale)

    corners = patches.corners(left, DRIFT_CORNERS, round(CORNER_SPACING_PX * scale))
    rough = guide[tuple(corners[:, ::-1].astype(int).T)]
    matches = drift.match(pair, eyes, (corners + origin + 0.5) / scale - 0.5, rough)
    return StereoView(eyes, pair, drift.row_offset(*matches), guide, scale, origin)
