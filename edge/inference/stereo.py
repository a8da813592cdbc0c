"""Dense disparity from PSMNet, for pictures of any size."""

from itertools import product

import cv2
import numpy as np

from edge.core.images import rescale
from edge.core.tiles import spans
from edge.inference.networks import MAX_SEARCH_PX, PADDING_GREY, PLANE_PX, STEREO
from edge.inference.runner import Arrays, Runner

TILE_OVERLAP_PX = 64


def stereo_inputs(left: np.ndarray, right: np.ndarray) -> Arrays:
    search, padded = right.shape[1] - left.shape[1], STEREO.as_input(left)
    other = np.full((*padded.shape[:2], padded.shape[2] + search, 3), PADDING_GREY, np.uint8)
    other[0, : right.shape[0], : right.shape[1]] = right
    return {"left": padded, "right": other, "planes": np.arange(search // PLANE_PX, dtype=np.int32)}


def match(runner: Runner, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Disparity of `left`, where `right` starts further left by the width that is searched."""
    height, width = left.shape[:2]
    search = right.shape[1] - width
    disparity = np.empty((height, width), np.float32)
    for rows, columns in product(
        spans(height, STEREO.max_height, TILE_OVERLAP_PX),
        spans(width, STEREO.max_width, TILE_OVERLAP_PX),
    ):
        part = left[rows.start : rows.stop, columns.start : columns.stop]
        other = right[rows.start : rows.stop, columns.start : columns.stop + search]
        tile = runner.run(stereo_inputs(part, other))["disparity"]
        disparity[rows.owned_from : rows.owned_to, columns.owned_from : columns.owned_to] = tile[
            rows.owned_from - rows.start : rows.owned_to - rows.start,
            columns.owned_from - columns.start : columns.owned_to - columns.start,
        ]
    return disparity


def disparity_map(
    runner: Runner, left: np.ndarray, right: np.ndarray, max_disparity_px: float
) -> np.ndarray:
    """Disparity in pixels of a rectified pair of equal size."""
    scale = min(1.0, MAX_SEARCH_PX / max_disparity_px)
    search = min(STEREO.padded(max_disparity_px * scale), MAX_SEARCH_PX)
    widened = cv2.copyMakeBorder(
        rescale(right, scale), 0, 0, search, 0, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3
    )
    return cv2.resize(match(runner, rescale(left, scale), widened), left.shape[1::-1]) / np.float32(
        scale
    )
