"""From the network's rows to one box an ear."""

import numpy as np

from edge.core.assignment import quick_tree
from edge.wheat.detecting.detections import SAME_EAR_IOU, Detections

FREE_IOU = 0.3  # neighbouring ears often overlap this much
CROWDING_SPREAD = 0.15  # beyond it, scores fall as in Gaussian Soft-NMS (Bodla et al. 2017)
BACKING_IOU = 0.6  # passes at other zooms box the same ear a little differently
AGREEMENT_SHARE = 0.3  # of the score; more loses the ears that only one zoom suits


def _overlaps(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of nearby boxes, the earlier first, and their IoU. `corners` is (4, boxes)."""
    sides = corners[2:] - corners[:2]
    tree = quick_tree((corners[:2] + sides / 2).T)
    longer = np.sort(sides.max(0))
    # Boxes further apart overlap by less than FREE_IOU. A few giants must not pair everyone.
    reach = (1 - FREE_IOU) / (1 + FREE_IOU) * longer[int(0.98 * len(longer))]
    first, second = tree.query_pairs(reach, np.inf, output_type="ndarray").T
    one, other, areas = corners.take(first, 1), corners.take(second, 1), sides[0] * sides[1]
    width, height = np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0)
    return first, second, width * height / (areas[first] + areas[second] - width * height)


def merge_rows(rows: np.ndarray, min_score: float, passes: int = 1) -> Detections:
    """One detection per ear, best first, from rows of score, left, top, right and bottom."""
    if not len(rows):
        return Detections.none()
    columns = rows.T.take(np.argsort(-rows[:, 0], kind="stable"), 1)
    scores, corners = columns[0], columns[1:]
    better, worse, iou = _overlaps(corners)
    same = iou > SAME_EAR_IOU
    kept = np.bincount(worse[same], minlength=len(rows)) == 0

    # Each row on an ear has a say in its box.
    voters = np.concatenate([np.arange(len(rows)), worse[same]])
    ears, weights = np.concatenate([voters[: len(rows)], better[same]]), scores[voters] ** 2 + 1e-12
    totals = [np.bincount(ears, weights * side[voters]) for side in corners]
    voted = np.array(totals) / np.bincount(ears, weights)
    voted[2:] -= voted[:2]

    if passes > 1:  # a false ear seldom shows in every pass
        backing = scores + np.bincount(better, scores[worse] * (iou > BACKING_IOU), len(rows))
        scores = scores - AGREEMENT_SHARE * (scores - backing / passes).clip(0)

    # Ears do overlap, so one that lies on a better one loses score rather than its place.
    crowding = np.zeros(len(rows))
    np.maximum.at(crowding, worse, (iou - FREE_IOU) * kept[better])
    scores = scores * kept * np.exp(-(crowding**2) / CROWDING_SPREAD)
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_score)]
    return Detections.from_boxes(voted.T.take(order, 0), scores[order])
