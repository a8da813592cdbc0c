"""Leaves: votes that agree, fused into a curve and snapped to the dense map of midribs."""

import numpy as np

from edge.core import polylines
from edge.corn.confidence import by_organ
from edge.corn.detecting import keypoints
from edge.corn.detecting.organs import (
    LINE_POINTS,
    ON_ORGAN_PX,
    SPLINE,
    Organ,
    Votes,
    as_complex,
    as_xy,
    on_map,
    snap,
)

MIN_CLUSTER_SCORE = 3.0  # fainter clusters are hardly ever leaves, and cost time
MAX_SHARED_LENGTH = 0.5  # of the far half, which is all that tells leaves apart
FAINT_TIP_SCORE = 0.12  # a peak of this height moves a tip half way to it


_AROUND = np.moveaxis(np.mgrid[-2:2:17j, -2:2:17j], 0, 2).reshape(-1, 2)


def _onto_tips(lines: np.ndarray, spreads_px: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """Bends the end of each leaf to the map's clearest tip within the votes' reach."""
    shifts = _AROUND * (0.7 * spreads_px[:, None, None] + 2)
    heights = on_map(tips, lines[:, -1:] + shifts) * np.exp(-0.5 * (_AROUND**2).sum(1))
    weights = heights[..., None] ** 3
    shift = (weights * shifts).sum(1) / (weights.sum(1) + FAINT_TIP_SCORE**3)
    return lines + shift[:, None] * np.linspace(0, 1, LINE_POINTS)[:, None] ** 3


def _distinct(lines: np.ndarray) -> list[int]:
    """Those that repeat no earlier one."""
    points, kept = as_complex(lines), list[int]()
    low, high = lines.min(1) - ON_ORGAN_PX, lines.max(1) + ON_ORGAN_PX
    far_halves, middles = points[:, LINE_POINTS // 2 + 3 :: 4], lines[:, None, 3 * LINE_POINTS // 4]
    later, earlier = np.tril(((middles > low) & (middles < high)).all(2), -1).nonzero()
    gaps = np.abs(points[earlier, ::2, None] - far_halves[later, None]).min(1)
    shares = np.zeros((len(lines),) * 2)
    shares[later, earlier] = (1.5 - gaps / ON_ORGAN_PX).clip(0, 1).mean(1)
    for index, row in enumerate(shares.tolist()):
        if all(row[other] <= MAX_SHARED_LENGTH for other in kept):
            kept.append(index)
    return kept


def find_leaves(rows: np.ndarray, maps: np.ndarray) -> list[Organ]:
    """Those with most votes first. Many are doubtful, as their evidence shows."""
    votes, ridge = Votes.of(rows, leaves=True), maps[keypoints.LEAF_MAP]
    members = votes.clusters(MIN_CLUSTER_SCORE)
    if not len(members):
        return []
    members = members[np.argsort(-(members @ votes.scores**2))]
    points, spreads = votes.fused_each(members)
    lines = SPLINE @ as_xy(points)
    if len(maps) > keypoints.TIP_MAP:
        lines = _onto_tips(lines, spreads[:, -1], maps[keypoints.TIP_MAP])
    lines = snap(lines, ridge, stiffness=3)
    kept = _distinct(lines)
    lines, spreads = polylines.resample(lines[kept], LINE_POINTS), spreads[kept]
    sizes, heights = polylines.arc_lengths(lines)[:, -1] + 10, on_map(ridge, lines).mean(1)
    scores = members[kept] @ votes.scores
    # Beside clear leaves, a faint one is likely an echo; in a thicket, all are faint.
    nearness = np.abs(as_complex(lines[:, None, 0]) - as_complex(lines[:, 0])) < 20 * ON_ORGAN_PX
    clarity = nearness @ (scores * heights) / (nearness @ scores)
    clues = {
        "votes": np.log(scores),
        "ridge": heights**0.5,
        "collar_spread": np.log(spreads[:, 0]),
        "tip_spread": np.log(spreads[:, -1]),
        "size": np.log(sizes),
        "clarity": clarity,
        "faintness": np.log(scores * ON_ORGAN_PX / sizes).clip(max=0) * -(clarity**2),
    }
    return list(map(Organ, lines, by_organ(clues)))
