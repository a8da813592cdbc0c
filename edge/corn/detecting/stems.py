"""Stems: proposed by votes, then laid along the dense map as stiff rods.

In a row, a cell's vote for the far end of its stem often lands on a neighbour. A rod that may
only shift, tilt and bow cannot start on one plant and end on another.
"""

from itertools import product

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from edge.core import polylines
from edge.core.traits import Missing
from edge.corn.detecting import keypoints
from edge.corn.detecting.organs import (
    LINE_POINTS,
    ON_ORGAN_PX,
    SPLINE,
    Landmarks,
    Organ,
    Votes,
    across,
    as_xy,
    normals,
    on_map,
    snap,
)

MIN_CLUSTER_SCORE = 0.6  # a few faint votes are enough to propose a stem
MIN_RIDGE = 0.08  # mean of the map along a rod; below it nothing is ever a plant
MIN_LANDMARK_SCORE, MIN_LANDMARK_SHARE = 0.1, 0.62  # of the map's peak, and of its mass near that
TASSEL_SCORES = (0.15, 0.3)  # between them, it is unclear whether there is one
NO_EAR = Missing("no ear is clearly visible")
OLD_WEIGHTS = Missing("these weights do not know tassels")

_ALONG = np.linspace(0, 1, LINE_POINTS)
_OFFSETS_PX = np.arange(-24, 25, 2, dtype=np.float32)
# Each rod's sideways offset at each point: at its root, at its top, and its bow between them.
_RODS = np.array(list(product(range(-14, 15, 2), range(-21, 22, 3), (-6, -3, 0, 3, 6)))) @ np.array(
    [1 - _ALONG, _ALONG, 4 * _ALONG * (1 - _ALONG)]
)
_ROD_SAMPLES = (1 - np.abs(_RODS[:, ::2, None] - _OFFSETS_PX) / 2).clip(0).astype(np.float32)
_ROD_SAMPLES = _ROD_SAMPLES.reshape(len(_RODS), -1).T / np.float32(LINE_POINTS / 2)
_SMOOTHING = np.vander(_ALONG, 6) @ np.linalg.pinv(np.vander(_ALONG, 6))
_ROD_COSTS = 5e-5 * (_RODS**2).mean(1)  # so that the votes decide between equals


def _lay_rods(lines: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best rod near each line, and the mean of the map along it."""
    scores = across(ridge, lines[:, ::2], _OFFSETS_PX).reshape(len(lines), -1) @ _ROD_SAMPLES
    best = (scores - _ROD_COSTS).argmax(1)
    return lines + normals(lines) * _RODS[best, :, None], scores[np.arange(len(lines)), best]


def _between(line: np.ndarray, root: np.ndarray, top: np.ndarray) -> np.ndarray:
    """The line, cut or continued straight until it is level with these two points."""
    beyond = line[[0, -1]] + 4 * (line[[0, -1]] - line[[LINE_POINTS // 4, -LINE_POINTS // 4]])
    longer = np.vstack([beyond[0], line, beyond[1]])
    start, end = polylines.nearest(longer, np.array([root, top]))[0]
    return polylines.points_at(longer, np.linspace(start, max(end, start + 8), LINE_POINTS))


def _voters(line: np.ndarray, votes: Votes) -> np.ndarray:
    cells = as_xy(votes.cells)
    low, high = line.min(0) - ON_ORGAN_PX, line.max(0) + ON_ORGAN_PX
    near = np.flatnonzero(((cells > low) & (cells < high)).all(1))
    return near[polylines.nearest(line[[0, 12, 24, 36, -1]], cells[near])[1] < ON_ORGAN_PX]


def _with_voted_ends(line: np.ndarray, votes: Votes) -> np.ndarray:
    voters = _voters(line, votes)
    return _between(line, *as_xy(votes.fused(voters)[0][[0, -1]])) if len(voters) else line


def _with_mapped_top(line: np.ndarray, spread_px: float, tops: np.ndarray) -> np.ndarray:
    """The map places a top better than votes do, where it shows one near theirs."""
    heading, steps = polylines.unit(line[-1] - line[-6]), np.linspace(-3, 3, 41)
    spots = line[-1] + np.outer(steps * spread_px, heading)
    heights = across(tops, spots[None], _OFFSETS_PX[10:-10])[0].max(1)
    weights = (heights * np.exp(-0.125 * steps**2)) ** 4 * (spots >= 0).all(1)
    return _between(line, line[0], (weights @ spots + 1e-4 * line[-1]) / (weights.sum() + 1e-4))


def _proposals(votes: Votes, roots_px: np.ndarray) -> np.ndarray:
    fused = [votes.fused(members)[0] for members in votes.clusters(MIN_CLUSTER_SCORE)]
    lines = SPLINE @ as_xy(np.array(fused).reshape(-1, 12))
    if len(lines) and len(roots_px):
        usual = np.median(lines - lines[:, :1], axis=0)
        lines = np.concatenate([lines, roots_px[:, None] + usual])
    return lines


def _claim(ridge: np.ndarray, line: np.ndarray) -> None:
    """Fades the ridge along a stem. Not to nothing, since stems do cross."""
    points = ((line + 0.5) / keypoints.RIDGE_STRIDE).astype(np.int32)
    band = cv2.polylines(np.zeros(ridge.shape, np.uint8), [points], False, (1,), 4)
    cv2.copyTo(ridge * np.float32(0.1), band, ridge)


def _separate(lines: np.ndarray, ridge: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The clearest stem takes its ridge, and the others must make do with what is left."""
    ridge, taken = ridge.copy(), []
    rods, scores = _lay_rods(lines, ridge)
    while (scores > MIN_RIDGE).any():
        best = int(
            (scores * polylines.arc_lengths(rods)[:, -1] ** 0.5 * (scores > MIN_RIDGE)).argmax()
        )
        taken.append((rods[best].copy(), float(scores[best])))
        _claim(ridge, rods[best])
        scores[best] = 0
        faded = (scores > MIN_RIDGE) & (on_map(ridge, rods).mean(1) < 0.9 * scores)
        if faded.any():
            rods[faded], scores[faded] = _lay_rods(lines[faded], ridge)
    return taken


def find_stems(rows: np.ndarray, maps: np.ndarray, roots_px: np.ndarray) -> list[Organ]:
    """`roots_px` are where plants are known to stand. Each of them gets at most one stem."""
    votes, ridge = Votes.of(rows, leaves=False), maps[keypoints.STEM_MAP]
    if not len(lines := _proposals(votes, roots_px)):
        return []
    lines = np.array([_with_voted_ends(rod, votes) for rod in _lay_rods(lines, ridge)[0]])
    stems: list[Organ] = []
    free_roots = list(roots_px)
    for rod, unshared in _separate(lines, ridge):
        if not len(voters := _voters(rod, votes)):
            continue
        points, spreads = votes.fused(voters)
        line, evidence = _between(rod, *as_xy(points[[0, -1]])), {}
        if len(maps) > keypoints.TOP_MAP:
            line = _with_mapped_top(line, spreads[-1] + 2, maps[keypoints.TOP_MAP])
        line = _SMOOTHING @ snap(line[None], ridge, stiffness=2)[0]
        size = polylines.length(line)
        clearer = np.array([stem.px[[0, -1]] for stem in stems]).reshape(-1, 2, 2)
        root_gap, top_gap = polylines.norms(clearer - line[[0, -1]]).min(0, initial=size)
        if root_gap < ON_ORGAN_PX:  # it has run into its neighbour
            continue
        # Weeds hide the foot of a stem, so a known root may lie well below where it seems to end.
        gaps = [
            np.hypot(*((root - line[0]) / [ON_ORGAN_PX * 1.5, 0.2 * size])) for root in free_roots
        ]
        if at_known_root := min(gaps, default=1) < 1:
            line = _between(line, free_roots.pop(int(np.argmin(gaps))), line[-1])
        heights = on_map(ridge, line[None])[0]
        if len(maps) > keypoints.TOP_MAP:
            near_top = across(maps[keypoints.TOP_MAP], line[None, -2:], _OFFSETS_PX[10:-10])
            evidence["top"] = near_top.max() ** 0.5
        evidence |= {
            "ridge": unshared**0.5,
            "lower_ridge": heights[: LINE_POINTS // 3].mean() ** 0.5,
            "upper_ridge": heights[-LINE_POINTS // 3 :].mean() ** 0.5,
            "votes": (votes.scores[voters].sum() * ON_ORGAN_PX / size) ** 0.5,
            "root_spread": np.log(spreads[0] / size),
            "top_spread": np.log(spreads[-1] / size),
            "shared_root": np.exp(-root_gap / (2 * ON_ORGAN_PX)),
            "shared_top": np.exp(-top_gap / (2 * ON_ORGAN_PX)),
            "known_root": at_known_root,
            "unknown_root": len(roots_px) > 0 and not at_known_root,
        }
        stems.append(Organ(line, evidence))
    return stems


def _peak(heights: np.ndarray, missing: Missing) -> float | Missing:
    """The place along a stem that holds most of a map's mass. A rival node leaves it unknown."""
    near = np.abs(np.arange(len(heights)) - heights.argmax()) <= len(heights) // 30
    mass = heights**2
    if heights.max() < MIN_LANDMARK_SCORE or mass[near].sum() < MIN_LANDMARK_SHARE * mass.sum():
        return missing
    return float(np.average(np.linspace(0, LINE_POINTS - 1, len(heights)), weights=mass * near))


def find_landmarks(stem: np.ndarray, maps: np.ndarray) -> Landmarks:
    spots = polylines.resample(stem, 4 * LINE_POINTS)[None]

    def along(index: int, reach_px: int = 2) -> np.ndarray:
        return across(maps[index], spots, np.arange(-reach_px, reach_px + 1, 2))[0].max(1)

    # Every node looks a little like a joint, but only one has an ear rising beside it.
    ears = np.roll(uniform_filter1d(along(keypoints.EAR_MAP, 16), 14), -12).clip(0)
    ear = _peak(along(keypoints.JOINT_MAP) * np.sqrt(2 * ears), NO_EAR)
    if len(maps) <= keypoints.FLAG_MAP:
        return Landmarks(ear, OLD_WEIGHTS, OLD_WEIGHTS)
    tassel = along(keypoints.TASSEL_MAP)[-LINE_POINTS // 3 :].mean()
    if tassel < TASSEL_SCORES[0]:
        too_young = Missing("the plant has no tassel yet")
        return Landmarks(too_young, False, too_young)
    hidden = Missing("the top of the plant is not clearly visible")
    if tassel < TASSEL_SCORES[1]:
        return Landmarks(ear, hidden, hidden)
    return Landmarks(ear, True, _peak(along(keypoints.FLAG_MAP), hidden))
