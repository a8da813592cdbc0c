"""Stems: proposed by votes, then laid along the dense map as stiff rods.

In a row, a cell's vote for the far end of its stem often lands on a neighbour. A rod that may
only shift, tilt and bow cannot start on one plant and end on another.
"""

from itertools import product

import cv2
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
    across,
    as_complex,
    as_xy,
    normals,
    on_map,
    snap,
)

MIN_CLUSTER_SCORE = 0.6  # a few faint votes are enough to propose a stem
MIN_RIDGE = 0.08  # mean of the map along a rod; below it nothing is ever a plant

_ALONG = np.linspace(0, 1, LINE_POINTS)
_OFFSETS_PX = np.arange(-24, 25, 2, dtype=np.float32)
# Each rod's sideways offset at each point: at its root, at its top, and its bow between them.
_RODS = np.array(list(product(range(-14, 15, 2), range(-21, 22, 3), (-6, -3, 0, 3, 6)))) @ np.array(
    [1 - _ALONG, _ALONG, 4 * _ALONG * (1 - _ALONG)]
)
_ROD_SAMPLES = (1 - np.abs(_RODS[:, ::2, None] - _OFFSETS_PX) / 2).clip(0).astype(np.float32)
_ROD_SAMPLES = _ROD_SAMPLES.reshape(len(_RODS), -1).T / np.float32(LINE_POINTS / 2)
_SMOOTHING = np.vander(_ALONG, 6) @ np.linalg.pinv(np.vander(_ALONG, 6))


def _lay_rods(lines: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best rod near each line, and the mean of the map along it."""
    scores = across(ridge, lines[:, ::2], _OFFSETS_PX).reshape(len(lines), -1) @ _ROD_SAMPLES
    best = scores.argmax(1)
    return lines + normals(lines) * _RODS[best, :, None], scores[np.arange(len(lines)), best]


def _beside(lines: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(lines, points): the share of the way up that complex points are level with, and the gap."""
    stems = as_complex(lines)
    roots, chords = stems[:, :1], stems[:, -1:] - stems[:, :1] + np.float32(1e-3)
    places, bows = (points - roots) / chords, ((stems - roots) / chords).imag
    level = (places.real.clip(0, 1) * (LINE_POINTS - 1) + 0.5).astype(int)
    beyond = places.real - places.real.clip(0, 1)
    aside = places.imag - np.take_along_axis(bows, level, 1)
    return places.real, np.hypot(aside, beyond) * np.abs(chords)


def _between(lines: np.ndarray, roots: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """Each line, cut or continued straight until it is level with two complex points."""
    if not len(lines):
        return lines
    ends, quarter = lines[:, [0, -1]], LINE_POINTS // 4
    beyond = ends + 4 * (ends - lines[:, [quarter, -quarter]])
    longer = np.concatenate([beyond[:, :1], lines, beyond[:, 1:]], 1)
    along = polylines.arc_lengths(longer)
    shares = _beside(lines, np.c_[roots, tops])[0]
    start, end = (along[:, 1:2] + shares * (along[:, -2:-1] - along[:, 1:2])).T
    return polylines.points_at(longer, start[:, None] + np.outer((end - start).clip(8), _ALONG))


def _voted(lines: np.ndarray, votes: Votes) -> tuple[np.ndarray, ...]:
    """The lines that have votes on them, with the ends that those give.

    Also which lines they are, the spreads of their ends, and their votes' total scores.
    """
    voters = _beside(lines, votes.cells)[1] < ON_ORGAN_PX
    kept = np.flatnonzero(voters.any(1))
    ends, spreads = (part[:, [0, -1]] for part in votes.fused_each(voters[kept]))
    return _between(lines[kept], *ends.T), kept, spreads, voters[kept] @ votes.scores


def _with_mapped_tops(lines: np.ndarray, spreads_px: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """The map places a top better than votes do, where it shows one near theirs."""
    headings, steps = polylines.unit(lines[:, -1:] - lines[:, -6:-5]), np.linspace(-3, 3, 41)
    spots = lines[:, -1:] + np.outer(spreads_px, steps)[..., None] * headings
    heights = across(tops, spots, _OFFSETS_PX[10:-10]).max(2)
    weights = (heights * np.exp(-0.125 * steps**2)) ** 4 * (spots >= 0).all(2)
    weights[:, len(steps) // 2] += 1e-4  # for the votes' own top
    roots = as_complex(lines[:, 0])
    return _between(lines, roots, np.average(as_complex(spots), 1, weights))


def _proposals(votes: Votes, roots_px: np.ndarray) -> np.ndarray:
    lines = SPLINE @ as_xy(votes.fused_each(votes.clusters(MIN_CLUSTER_SCORE))[0])
    if len(lines) and len(roots_px):
        usual = np.median(lines - lines[:, :1], axis=0)
        lines = np.concatenate([lines, roots_px[:, None] + usual])
    return lines


def _separate(lines: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clearest stems take their ridge, and the others must make do with what is left.

    Gives the rods, clearest first, and the mean of the map that each had.
    """
    ridge, band = ridge.copy(), np.zeros(ridge.shape, np.uint8)
    faded, (rods, scores) = ridge * np.float32(0.1), _lay_rods(lines, ridge)  # stems do cross

    def ranked(among: np.ndarray) -> np.ndarray:
        among = np.flatnonzero(among & (scores > MIN_RIDGE))
        return among[np.argsort(-scores[among] * polylines.arc_lengths(rods[among])[:, -1] ** 0.5)]

    taken = np.zeros(len(lines), bool)
    while len(waiting := ranked(~taken)):
        spots = as_complex(rods[waiting, ::6])
        gaps = _beside(rods[waiting], spots.ravel())[1].reshape(len(spots), *spots.shape)
        winners = waiting[~np.triu(gaps.min(2) < ON_ORGAN_PX, 1).any(0)]
        taken[winners] = True
        cells = ((rods[winners] + 0.5) / keypoints.RIDGE_STRIDE).astype(np.int32)
        cv2.copyTo(faded, cv2.polylines(band, list(cells), False, (1,), 4), ridge)
        robbed = ~taken & (scores > MIN_RIDGE) & (on_map(ridge, rods).mean(1) < 0.9 * scores)
        if robbed.any():
            rods[robbed], scores[robbed] = _lay_rods(lines[robbed], ridge)
    return rods[ranked(taken)], scores[ranked(taken)]


def _at_known_roots(lines: np.ndarray, roots_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each root goes to the first stem that starts near it. Also gives which stems got one."""
    roots, sizes = as_complex(lines[:, 0]).copy(), polylines.arc_lengths(lines)[:, -1:]
    # Weeds hide the foot of a stem, so a known root may lie well below where it seems to end.
    apart = as_complex(roots_px) - roots[:, None]
    gaps = np.hypot(apart.real / (1.5 * ON_ORGAN_PX), apart.imag / (0.2 * sizes))
    is_known = np.zeros(len(lines), bool)
    for index, row in enumerate(gaps):
        if row.min(initial=1) < 1:
            roots[index], is_known[index] = complex(*roots_px[row.argmin()]), True
            gaps[:, row.argmin()] = 1
    return _between(lines, roots, as_complex(lines[:, -1])), is_known


def find_stems(rows: np.ndarray, maps: np.ndarray, roots_px: np.ndarray) -> list[Organ]:
    """`roots_px` are where plants are known to stand. Each of them gets at most one stem."""
    votes, ridge = Votes.of(rows, leaves=False), maps[keypoints.STEM_MAP]
    if not len(lines := _proposals(votes, roots_px)):
        return []
    if not len(lines := _voted(_lay_rods(lines, ridge)[0], votes)[0]):
        return []
    rods, unshared = _separate(lines, ridge)
    lines, kept, spreads, scores = _voted(rods, votes)
    if not len(lines):
        return []
    if len(maps) > keypoints.TOP_MAP:
        lines = _with_mapped_tops(lines, spreads[:, 1] + 2, maps[keypoints.TOP_MAP])
    lines = _SMOOTHING @ snap(lines, ridge, stiffness=2)
    sizes, ends = polylines.arc_lengths(lines)[:, -1], as_complex(lines[:, [0, -1]])
    is_clearer = np.tri(len(lines), k=-1, dtype=bool)[..., None]
    root_gaps, top_gaps = np.abs(ends[:, None] - ends).min(1, initial=np.inf, where=is_clearer).T
    lines, is_known = _at_known_roots(lines, roots_px)
    heights = on_map(ridge, lines)
    clues = {
        "ridge": unshared[kept] ** 0.5,
        "lower_ridge": heights[:, : LINE_POINTS // 3].mean(1) ** 0.5,
        "upper_ridge": heights[:, -LINE_POINTS // 3 :].mean(1) ** 0.5,
        "votes": (scores * ON_ORGAN_PX / sizes) ** 0.5,
        "root_spread": np.log(spreads[:, 0] / sizes),
        "top_spread": np.log(spreads[:, 1] / sizes),
        "shared_root": np.exp(-root_gaps / (2 * ON_ORGAN_PX)),
        "shared_top": np.exp(-top_gaps / (2 * ON_ORGAN_PX)),
        "known_root": is_known,
    }
    stems = zip(lines, by_organ(clues), root_gaps, strict=True)
    # One that shares its root has run into its neighbour.
    return [Organ(line, evidence) for line, evidence, gap in stems if gap >= ON_ORGAN_PX]
