"""Finds ears in a picture of any size, at the scale where the network sees them best."""

from itertools import product

import cv2
import numpy as np

from edge.images import rescale
from edge.inference.networks import WHEAT
from edge.inference.runner import Runner
from edge.tiles import spans
from edge.wheat.detections import MIN_EAR_SCORE, Detections

MAX_OVERLAP = 0.55
TILE_OVERLAP_PX = 160  # more than the largest ear, so that each lies whole in the tile that owns it
USUAL_SHORT_SIDE_PX = 512
BEST_EAR_PX, GOOD_EAR_PX = 38, (27, 54)
PROBE_PX = 640
SURE_EARS, SURE_SCORE = 6, 0.62
MAX_ENLARGEMENT = 2.0
MAX_WORKING_PIXELS = 50_000_000


def merge_rows(rows: np.ndarray, min_score: float) -> Detections:
    """One detection per ear, from the wheat graph's rows."""
    rows = rows[rows[:, 0] >= min_score]
    boxes = np.c_[rows[:, 1:3], rows[:, 3:] - rows[:, 1:3]].astype(float)
    kept = np.array(cv2.dnn.NMSBoxes(boxes, rows[:, 0], 0, MAX_OVERLAP), np.intp)  # type: ignore[arg-type]
    return Detections.from_boxes(boxes[kept], rows[kept, 0])


def detect(runner: Runner, image: np.ndarray, min_score: float) -> Detections:
    """The ears in a picture that is already at its working scale, best first."""
    height, width = image.shape[:2]
    parts = []
    for rows, columns in product(
        spans(height, WHEAT.max_height, TILE_OVERLAP_PX),
        spans(width, WHEAT.max_width, TILE_OVERLAP_PX),
    ):
        tile = image[rows.start : rows.stop, columns.start : columns.stop]
        found = runner.run({"image": WHEAT.as_input(tile)})["ears"]
        found = found[found[:, 0] >= min_score]
        found[:, 1:] = (found[:, 1:] + [columns.start, rows.start] * 2).clip(0, [width, height] * 2)
        # Tiles also keep ears a little past their seam; merging removes those found twice.
        slack = TILE_OVERLAP_PX / 16
        centres = (found[:, 1:3] + found[:, 3:]) / 2
        owned = (centres > [columns.owned_from - slack, rows.owned_from - slack]) & (
            centres < [columns.owned_to + slack, rows.owned_to + slack]
        )
        parts.append(found[(owned & (found[:, 3:] - found[:, 1:3] >= 1)).all(1)])
    return merge_rows(np.concatenate(parts), min_score)


def usual_scale(height: int, width: int) -> float:
    return min(USUAL_SHORT_SIDE_PX / min(height, width), 1.0)


def _probe(runner: Runner, image: np.ndarray, scale: float) -> tuple[float, float]:
    """How sure the network is of its best ears in the middle of the picture, and their size."""
    top, left = (np.maximum(np.array(image.shape[:2]) - PROBE_PX / scale, 0) / 2).astype(int)
    middle = image[top : image.shape[0] - top, left : image.shape[1] - left]
    ears = detect(runner, rescale(middle, scale), MIN_EAR_SCORE)
    if not len(ears):
        return 0.0, BEST_EAR_PX
    return float(ears.scores[:SURE_EARS].sum() / SURE_EARS), float(np.median(ears.sizes_px))


def working_scale(runner: Runner, image: np.ndarray) -> float:
    height, width = image.shape[:2]
    largest = min(MAX_ENLARGEMENT, (MAX_WORKING_PIXELS / (height * width)) ** 0.5)
    scale = usual_scale(height, width)
    sureness, ear_px = _probe(runner, image, scale)
    if sureness < SURE_SCORE:
        others = [
            s
            for s in scale * np.array([0.35, 0.6, 2, 4])
            if s <= largest and s * min(height, width) > 64
        ]
        for other in others:
            # Any scale finds something in clutter, so another must be clearly better.
            if (probed := _probe(runner, image, other))[0] > max(sureness + 0.1, MIN_EAR_SCORE):
                scale, (sureness, ear_px) = other, probed
    if sureness < MIN_EAR_SCORE or GOOD_EAR_PX[0] <= ear_px <= GOOD_EAR_PX[1]:
        return float(scale)
    return float(min(scale * BEST_EAR_PX / ear_px, largest))
