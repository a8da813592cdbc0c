"""Finds ears in a picture of any size, at the scale where the network sees them best."""

from itertools import product

import cv2
import numpy as np

from edge.images import rescale
from edge.inference.networks import WHEAT
from edge.inference.runner import Runner
from edge.tiles import spans
from edge.wheat.assignment import nearby_pairs
from edge.wheat.detections import MIN_EAR_SCORE, Detections

SAME_EAR_IOU, FREE_IOU, CROWDING_SPREAD = 0.7, 0.3, 0.2
CLOSE_UP_SHARE, CLOSE_UP_SCALE = 0.7, 0.55
TILE_OVERLAP_PX = 160  # more than the largest ear, so that each lies whole in the tile that owns it
USUAL_SHORT_SIDE_PX = 512
BEST_EAR_PX, GOOD_EAR_PX = 38, (25, 56)
PROBE_PX = 640
SURE_EARS, SURE_SCORE = 6, 0.62
OUTSIZED = 2.6
MAX_ENLARGEMENT = 2.0
MAX_WORKING_PIXELS = 50_000_000


def _overlaps(
    boxes: np.ndarray, others: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each box with its nearest others, and their IoU. Boxes are left, top, width and height."""
    centres, other_centres = (own[:, :2] + own[:, 2:] / 2 for own in (boxes, others))
    own, other = nearby_pairs(centres, other_centres, most, np.inf)
    first, second = boxes[own], others[other]
    far = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    shared = (far - np.maximum(first[:, :2], second[:, :2])).clip(0).prod(1)
    return own, other, shared / (first[:, 2:].prod(1) + second[:, 2:].prod(1) - shared)


def merge_rows(rows: np.ndarray, min_score: float) -> Detections:
    """One detection per ear, best first, from rows of score, left, top, right and bottom."""
    scores, boxes = rows[:, 0], np.c_[rows[:, 1:3], rows[:, 3:] - rows[:, 1:3]].astype(float)
    kept = np.array(cv2.dnn.NMSBoxes(boxes, scores, 0, SAME_EAR_IOU), np.intp)  # type: ignore[arg-type]
    if not len(kept):
        return Detections.from_boxes(boxes[kept], scores[kept])
    # Every cell on an ear has a say in its box.
    voters, ears, iou = _overlaps(boxes, boxes[kept], 2)
    weights = (iou > SAME_EAR_IOU) * scores[voters] ** 2 + 1e-12
    totals = np.stack([np.bincount(ears, weights * side[voters]) for side in boxes.T], 1)
    voted = totals / np.bincount(ears, weights)[:, None]
    # Ears do overlap, so one that lies on a better one loses score rather than its place.
    own, other, iou = _overlaps(boxes[kept], boxes[kept], 5)
    crowding = np.zeros(len(kept))
    np.maximum.at(crowding, own, np.where(other < own, iou - FREE_IOU, 0))
    merged = Detections.from_boxes(voted, scores[kept] * np.exp(-(crowding**2) / CROWDING_SPREAD))
    return merged[np.argsort(-merged.scores)[: (merged.scores >= min_score).sum()]]


def _rows(runner: Runner, image: np.ndarray, min_score: float) -> np.ndarray:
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
    return np.concatenate(parts)


def detect(
    runner: Runner, image: np.ndarray, min_score: float, close_up: bool = False, twice: bool = False
) -> Detections:
    """The ears in a picture that is already at its working scale, best first.

    `twice` adds a look at the picture turned round, which a photo has time for and a video has not.
    """
    looks = [_rows(runner, image, min_score)]
    if twice:
        turned = _rows(runner, cv2.flip(image, -1), min_score)
        turned[:, 1:] = np.tile(image.shape[1::-1], 2) - turned[:, [3, 4, 1, 2]]
        looks.append(turned)
    if close_up:
        # The nearest ears are then several times the size of the rest.
        far = _rows(runner, rescale(image, CLOSE_UP_SCALE), min_score)
        far[:, 1:] /= CLOSE_UP_SCALE
        looks.append(far[(far[:, 3:] - far[:, 1:3]).prod(1) > GOOD_EAR_PX[1] ** 2])
    ears = merge_rows(np.concatenate(looks), min_score)
    sure = ears.scores >= MIN_EAR_SCORE
    if close_up or sure.sum() < SURE_EARS:
        return ears
    # Among distant ears, a doubtful box several times their size is a bough or a tuft.
    outsized = ears.sizes_px > OUTSIZED * np.median(ears.sizes_px[sure])
    return ears[~outsized | (ears.scores >= SURE_SCORE)]


def is_close_up(image: np.ndarray, scale: float) -> bool:
    return scale < CLOSE_UP_SHARE * usual_scale(*image.shape[:2])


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
    as_usual = scale == usual_scale(height, width) and GOOD_EAR_PX[0] <= ear_px <= GOOD_EAR_PX[1]
    # At too large a scale the network boxes parts of ears, so one step does not go far enough.
    for _ in range(0 if as_usual else 3):
        if sureness < MIN_EAR_SCORE:
            break
        scale = min(scale * BEST_EAR_PX / ear_px, largest)
        sureness, ear_px = _probe(runner, image, scale)
    return float(scale)
