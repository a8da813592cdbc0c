"""Runs the network on a picture that is at its working scale, in tiles if it is large."""

from collections.abc import Callable
from itertools import product

import numpy as np

from edge.core import timing
from edge.core.tiles import spans
from edge.inference.networks import WHEAT
from edge.inference.runner import Runner
from edge.wheat.detecting.boxes import merge_rows
from edge.wheat.detecting.detections import Detections

TILE_OVERLAP_PX = 160  # more than the largest ear, so that each lies whole in the tile that owns it
SEAM_PX = 10  # tiles keep ears this far past their seam; merging removes those found twice


def start_pass(runner: Runner, image: np.ndarray, min_score: float) -> Callable[[], np.ndarray]:
    """Its result waits for the network's rows of score, left, top, right and bottom."""
    height, width = image.shape[:2]
    down = spans(height, WHEAT.max_height, TILE_OVERLAP_PX)
    tiles = list(product(down, spans(width, WHEAT.max_width, TILE_OVERLAP_PX)))
    runs = [
        runner.submit({"image": WHEAT.as_input(image[y.start : y.stop, x.start : x.stop])})
        for y, x in tiles
    ]

    def rows() -> np.ndarray:
        parts, limits = [], [1, *[width, height] * 2]
        for (y, x), pending in zip(tiles, runs, strict=True):
            found = pending()["ears"]
            found = found[: np.count_nonzero(found[:, 0] >= min_score)]
            found = (found + np.array([0, *[x.start, y.start] * 2])).clip(0, limits)
            _, left, top, right, bottom = found.T
            owned = x.holds((left + right) / 2, SEAM_PX) & y.holds((top + bottom) / 2, SEAM_PX)
            parts.append(found[owned & (right - left >= 1) & (bottom - top >= 1)])
        return np.concatenate(parts)

    return rows


@timing.stage(timing.RESIZING)
def start_detecting(
    runner: Runner, image: np.ndarray, min_score: float
) -> Callable[[], Detections]:
    """Its result waits for the ears, best first."""
    rows = start_pass(runner, image, min_score)
    return timing.stage("boxes")(lambda: merge_rows(rows(), min_score))
