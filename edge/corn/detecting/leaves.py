"""Leaves: votes that agree, fused into a curve and snapped to the dense map of midribs."""

import numpy as np
from scipy.spatial.distance import cdist

from edge.core import polylines
from edge.corn.confidence import by_organ
from edge.corn.detecting import keypoints
from edge.corn.detecting.organs import (
    LINE_POINTS,
    ON_ORGAN_PX,
    SPLINE,
    Organ,
    Votes,
    as_xy,
    on_map,
    snap,
)

MIN_CLUSTER_SCORE = 0.8  # fainter clusters are hardly ever leaves, and cost time
MIN_TIP_RIDGE = 0.06  # where the map falls below this, the blade has ended
SAME_LINE_PX, MAX_SHARED_LENGTH = 5.0, 0.7


def _seen_parts(leaves: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Votes carry a broken leaf on to where its tip would be. The dense map shows where it ends."""
    unseen = (on_map(ridge, leaves) > MIN_TIP_RIDGE)[:, ::-1].argmax(1).clip(max=LINE_POINTS // 4)
    seen = (leaf[: LINE_POINTS - count] for leaf, count in zip(leaves, unseen, strict=True))
    return np.array([polylines.resample(leaf, LINE_POINTS) for leaf in seen])


def find_leaves(rows: np.ndarray, maps: np.ndarray) -> list[Organ]:
    """With repeats, which `distinct` removes once their confidences are known."""
    votes, ridge = Votes.of(rows, leaves=True), maps[keypoints.LEAF_MAP]
    if not (clusters := list(votes.clusters(MIN_CLUSTER_SCORE))):
        return []
    points, spreads = map(np.array, zip(*map(votes.fused, clusters), strict=True))
    voted = SPLINE @ as_xy(points)
    lines = _seen_parts(snap(voted, ridge, 1.5), ridge)
    sizes, heights = polylines.arc_lengths(lines)[:, -1] + 10, on_map(ridge, lines)
    scores = np.array([votes.scores[members].sum() for members in clusters])
    clues = {
        "votes": (scores * ON_ORGAN_PX / sizes).clip(max=1.5) ** 0.5,
        "best_vote": np.array([votes.scores[members].max() for members in clusters]),
        "ridge": heights.mean(1) ** 0.5,
        "base_ridge": heights[:, 2 : LINE_POINTS // 4].mean(1) ** 0.5,
        "least_ridge": np.sort(heights)[:, : LINE_POINTS // 6].mean(1) ** 0.5,
        "collar_spread": np.log(spreads[:, 0]),
        "tip_spread": np.log(spreads[:, -1]),
        "size": np.log(sizes),
    }
    if len(maps) > keypoints.TIP_MAP:
        clues["tip"] = on_map(maps[keypoints.TIP_MAP], lines[:, -3:]).max(1) ** 0.5
    return [Organ(*leaf) for leaf in zip(lines, by_organ(clues), strict=True)]


def distinct(leaves: list[Organ]) -> list[int]:
    """The surest of each leaf's repeats. Leaves run together near the stem, so far halves count."""
    lines, kept = np.array([leaf.px for leaf in leaves]), []
    for index in sorted(range(len(leaves)), key=lambda i: -leaves[i].confidence):
        far = lines[index, LINE_POINTS // 2 :: 2]
        gaps = cdist(lines[kept].reshape(-1, 2), far).reshape(len(kept), LINE_POINTS, len(far))
        if (gaps.min(1) < SAME_LINE_PX).mean(1).max(initial=0) <= MAX_SHARED_LENGTH:
            kept.append(index)
    return kept
