"""From SlimPose's votes to stems and leaves.

Every cell on an organ votes for all of its points, and is most accurate about the nearest ones.
Votes are grouped by how well their points agree, since the boxes of leaves overlap too much.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from edge import polylines
from edge.corn import keypoints
from edge.images import sample

MIN_VOTE_SCORE = 0.25
MAX_DISAGREEMENT = 1.1  # mean distance between points, in expected errors
MAX_END_DISAGREEMENT = 2.0  # leaves that lie together still have tips of their own
SHARED_CREDIT = 0.3
ON_ORGAN_PX = 7.0
VOTE_SPACING_PX = 7.0  # a clear organ gathers about one full vote in this length
MIN_SUPPORT = 0.3
MIN_VOTES = 1.8
MAX_SHARED_LENGTH, SAME_LINE_PX, SHARED_FROM = 0.7, 5.0, 0.5
MIN_EAR_SCORE, MAX_RIVAL_SHARE, EAR_SEARCH_POINTS = 0.45, 0.8, 200
LINE_POINTS = 48
SNAP_OFFSETS_PX = np.linspace(-6, 6, 13)

# An organ's twelve points are evenly spaced, so one matrix draws the spline through them.
_SPLINE = CubicSpline(np.linspace(0, 1, 12), np.eye(12), bc_type="natural")(
    np.linspace(0, 1, LINE_POINTS)
)


@dataclass(frozen=True)
class Organ:
    px: np.ndarray  # (LINE_POINTS, 2): root to top, or collar to tip
    support: float  # the share of the votes that a clear organ of its length would get
    ear_px: np.ndarray | None = None

    def moved(self, scale: float, origin: np.ndarray) -> "Organ":
        """In the picture that the network saw a part of, from `origin`, resized by `scale`."""

        def move(px: np.ndarray) -> np.ndarray:
            return (px + 0.5) / scale - 0.5 + origin

        return Organ(
            move(self.px), self.support, None if self.ear_px is None else move(self.ear_px)
        )


def find_organs(votes: np.ndarray, ridges: np.ndarray) -> tuple[list[Organ], list[Organ]]:
    """Stems and leaves from the corn graph's outputs."""
    votes = votes[votes[:, 0] > MIN_VOTE_SCORE]
    is_leaf = votes[:, 1] > 0.5
    stems = _group(votes[~is_leaf], keypoints.STEM_CURVE, ridges[keypoints.STEM_MAP])
    leaves = _group(votes[is_leaf], keypoints.LEAF_CURVE, ridges[keypoints.LEAF_MAP])
    return [
        replace(stem, ear_px=_ear(stem.px, ridges[keypoints.JOINT_MAP])) for stem in stems
    ], leaves


def _fuse(
    points: np.ndarray, spreads: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weights = scores[:, None] / spreads**3
    weights /= weights.sum(0)
    return (weights[..., None] * points).sum(0), (weights * spreads).sum(0)


def _misses(points: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Distances from the curve's points, measured as the network's spreads are."""
    apart = points - curve
    slides = (apart * polylines.tangents(curve)).sum(2)
    slides[:, [0, -1]] = 0
    return np.sqrt(np.maximum((apart**2).sum(2) - (1 - keypoints.SLIDE_SHARE**2) * slides**2, 0))


def _group(votes: np.ndarray, curve: list[int], ridge: np.ndarray) -> list[Organ]:
    scores, cells = votes[:, 0], votes[:, 2:4]
    predicted = votes[:, 8:].reshape(-1, keypoints.POINT_COUNT, 3)
    points, spreads = predicted[:, curve, :2], predicted[:, curve, 2]
    reach = np.linalg.norm(np.diff(points, axis=1), axis=2).sum(1)
    free = np.ones(len(votes), bool)
    organs: list[Organ] = []
    for seed in np.argsort(spreads.mean(1) / np.sqrt(reach + 10) / scores):
        if not free[seed]:
            continue
        centre, spread = points[seed], spreads[seed]
        candidates = np.flatnonzero(free)
        for _ in range(3):
            misses = _misses(points[candidates], centre)
            disagreement = misses / (spreads[candidates] + spread + 1)
            agrees = (disagreement.mean(1) < MAX_DISAGREEMENT) & (
                disagreement[:, -1] < MAX_END_DISAGREEMENT
            )
            members = candidates[agrees | (candidates == seed)]
            centre, spread = _fuse(points[members], spreads[members], scores[members])
        free[members] = False
        if scores[members].sum() < MIN_VOTES:
            continue
        line = _snap(_SPLINE @ centre, ridge)
        on_line = cdist(cells, line).min(1) < ON_ORGAN_PX
        per_vote = VOTE_SPACING_PX / (polylines.length(line) + 10)
        support = scores[members[on_line[members]]].sum() * per_vote
        # Where leaves lie together, the cells vote for only one of them.
        support += SHARED_CREDIT * max(min(scores[on_line].sum() * per_vote, 1) - support, 0)
        if support >= MIN_SUPPORT and not _repeats(line, organs):
            organs.append(Organ(line, float(support)))
    return organs


def _repeats(line: np.ndarray, organs: list[Organ]) -> bool:
    """Leaves run together near the stem, so only the far half tells whether two are one."""
    far = line[round(len(line) * SHARED_FROM) :]
    return any(
        (cdist(far, other.px).min(1) < SAME_LINE_PX).mean() > MAX_SHARED_LENGTH for other in organs
    )


def _on_map(dense_map: np.ndarray, px: np.ndarray) -> np.ndarray:
    return sample(dense_map, (px + 0.5) / keypoints.RIDGE_STRIDE - 0.5)


def _ear(stem: np.ndarray, joints: np.ndarray) -> np.ndarray | None:
    """From the dense map, which finds this small feature far better than the keypoint does."""
    spots = polylines.resample(stem, EAR_SEARCH_POINTS)
    heights = _on_map(joints, spots[None])[0]
    apart = np.abs(np.arange(len(spots)) - heights.argmax())
    # A rival on another node would put the ear a whole internode off.
    if heights.max() < MIN_EAR_SCORE or heights[apart > 8].max() > MAX_RIVAL_SHARE * heights.max():
        return None
    return np.average(spots[apart <= 3], 0, heights[apart <= 3])


def _snap(line: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Move each point sideways onto the dense map's ridge, where it shows one."""
    for reach in (4.0, 2.5):
        normals = polylines.tangents(line)[:, ::-1] * [1, -1]
        across = line[:, None] + normals[:, None] * SNAP_OFFSETS_PX[:, None]
        heights = _on_map(ridge, across)
        weights = heights**2 * np.exp(-0.5 * (SNAP_OFFSETS_PX / reach) ** 2)
        pull, mass = gaussian_filter1d([weights @ SNAP_OFFSETS_PX, weights.sum(1)], 1.0, axis=1)
        line = line + normals * (pull / (mass + 0.02))[:, None]
    return polylines.resample(line, LINE_POINTS)
