"""From SlimPose's votes to stems and leaves.

Every cell on an organ votes for all of its points, and is most accurate about the nearest ones.
Votes are grouped by how well their points agree, since the boxes of leaves overlap too much.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from edge.core import polylines, timing
from edge.core.images import sample
from edge.corn.detecting import keypoints

MIN_VOTE_SCORE = 0.25
MAX_DISAGREEMENT = 1.1  # mean distance between points, in expected errors
MAX_END_DISAGREEMENT = 2.0  # leaves that lie together still have tips of their own
SEARCH_SPREADS = 2.5  # votes whose middles lie further apart cannot agree
SHARED_CREDIT = 0.3
ON_ORGAN_PX = 7.0
VOTE_SPACING_PX = 7.0  # a clear organ gathers about one full vote in this length
MIN_SUPPORT = 0.3
MIN_VOTES = 1.8
MAX_SHARED_LENGTH, SAME_LINE_PX, SHARED_FROM = 0.7, 5.0, 0.5
MIN_EAR_SCORE, MAX_RIVAL_SHARE, EAR_SEARCH_POINTS = 0.45, 0.8, 200
LINE_POINTS = 48
MIN_TIP_RIDGE, MAX_UNSEEN_POINTS = 0.08, 12
SNAP_OFFSETS_PX = np.linspace(-6, 6, 13, dtype=np.float32)

# An organ's twelve points are evenly spaced, so one matrix draws the spline through them.
_SPLINE = CubicSpline(np.linspace(0, 1, 12), np.eye(12), bc_type="natural")(
    np.linspace(0, 1, LINE_POINTS)
)
_BEFORE, _AFTER = (np.arange(12) + np.array([[-1], [1]])).clip(0, 11)
_SLIDE_SHARES = np.array([1, *[keypoints.SLIDE_SHARE] * 10, 1], np.float32)
_MEAN = np.full(12, 1 / 12, np.float32)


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


@timing.stage("grouping")
def find_organs(votes: np.ndarray, ridges: np.ndarray) -> tuple[list[Organ], list[Organ]]:
    """Stems and leaves from the corn graph's outputs."""
    votes = votes[votes[:, 0] > MIN_VOTE_SCORE]
    is_leaf = votes[:, 1] > 0.5
    stems = _group(votes[~is_leaf], keypoints.STEM_CURVE, ridges[keypoints.STEM_MAP])
    leaves = _group(votes[is_leaf], keypoints.LEAF_CURVE, ridges[keypoints.LEAF_MAP])
    return [
        replace(stem, ear_px=_ear(stem.px, ridges[keypoints.JOINT_MAP])) for stem in stems
    ], leaves


def _as_complex(px: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(px, np.float32).view(np.complex64)[..., 0]


def _agreeing(
    points: np.ndarray, spreads: np.ndarray, curve: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Which votes lie on the curve, measured as the network's spreads are. Points are complex."""
    heading = curve[_AFTER] - curve[_BEFORE]
    apart = (points - curve) * (heading.conj() / (np.abs(heading) + 1e-6))
    disagreement = np.sqrt((apart.real * _SLIDE_SHARES) ** 2 + apart.imag**2) / (spreads + spread)
    return (disagreement @ _MEAN < MAX_DISAGREEMENT) & (disagreement[:, -1] < MAX_END_DISAGREEMENT)


def _clusters(votes: np.ndarray, curve: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The votes for each organ, surest first, and the curve's points that they agree on."""
    scores, predicted = votes[:, 0], votes[:, 8:].reshape(-1, keypoints.POINT_COUNT, 3)[:, curve]
    points, spreads = _as_complex(predicted[..., :2]), np.ascontiguousarray(predicted[..., 2])
    weights = scores[:, None] / (spreads * spreads * spreads)
    reach, doubt = np.abs(np.diff(points)).sum(1), spreads @ _MEAN
    middles, free = points @ _MEAN, np.ones(len(votes), bool)
    for seed in np.argsort(doubt / np.sqrt(reach + 10) / scores).tolist():
        if not free[seed]:
            continue
        in_reach = np.abs(middles - middles[seed]) < SEARCH_SPREADS * (doubt + doubt[seed] + 1)
        near = np.flatnonzero(free & in_reach)
        members, centre, spread = np.array([seed]), points[seed], spreads[seed]
        if scores[near].sum() >= MIN_VOTES:
            own_points, own_spreads = points[near], spreads[near] + 1
            for _ in range(3):
                before = len(members)
                members = near[_agreeing(own_points, own_spreads, centre, spread) | (near == seed)]
                if len(members) == before:
                    break
                shares = weights[members] / weights[members].sum(0)
                centre, spread = ((shares * own[members]).sum(0) for own in (points, spreads))
        free[members] = False
        if scores[members].sum() >= MIN_VOTES:
            yield members, centre[:, None].view(np.float32)


def _group(votes: np.ndarray, curve: list[int], ridge: np.ndarray) -> list[Organ]:
    clusters = list(_clusters(votes, curve))
    if not clusters:
        return []
    snapped = _snap(_SPLINE @ np.array([centre for _, centre in clusters]), ridge)
    seen = _seen_parts(snapped, ridge) if curve == keypoints.LEAF_CURVE else list(snapped)
    lines = [polylines.resample(line, LINE_POINTS) for line in seen]
    scores, cells = votes[:, 0], votes[:, 2:4]
    xs, ys = np.ascontiguousarray(cells.T)
    organs: list[Organ] = []
    for (members, _), line in zip(clusters, lines, strict=True):
        (left, top), (right, bottom) = line.min(0) - ON_ORGAN_PX, line.max(0) + ON_ORGAN_PX
        on_line = (xs > left) & (xs < right) & (ys > top) & (ys < bottom)
        on_line[on_line] = cdist(line, cells[on_line], "sqeuclidean").min(0) < ON_ORGAN_PX**2
        per_vote = VOTE_SPACING_PX / (polylines.length(line) + 10)
        support = scores[members[on_line[members]]].sum() * per_vote
        # Where leaves lie together, the cells vote for only one of them.
        support += SHARED_CREDIT * max(min(scores[on_line].sum() * per_vote, 1) - support, 0)
        if support >= MIN_SUPPORT and not _repeats(line, organs):
            organs.append(Organ(line, float(support)))
    return organs


def _repeats(line: np.ndarray, organs: list[Organ]) -> bool:
    """Leaves run together near the stem, so only the far half tells whether two are one."""
    if not organs:
        return False
    far = line[round(len(line) * SHARED_FROM) :]
    gaps = cdist(np.concatenate([other.px for other in organs]), far, "sqeuclidean")
    shared = (gaps < SAME_LINE_PX**2).reshape(len(organs), LINE_POINTS, -1).any(1)
    return bool(shared.sum(1).max() > MAX_SHARED_LENGTH * len(far))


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


def _snap(lines: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Move each point sideways onto the dense map's ridge, where it shows one."""
    for reach in (4.0, 2.5):
        normals = polylines.tangents(lines)[..., ::-1] * [1, -1]
        across = _as_complex(lines).ravel() + np.outer(SNAP_OFFSETS_PX, _as_complex(normals))
        heights = _on_map(ridge, across[..., None].view(np.float32))
        nearness = np.exp(-0.5 * (SNAP_OFFSETS_PX / reach) ** 2)
        sums = np.array([nearness * SNAP_OFFSETS_PX, nearness]) @ heights**2
        pull, mass = gaussian_filter1d(sums.reshape(2, len(lines), -1), 1.0)
        lines = lines + normals * (pull / (mass + 0.02))[..., None]
    return lines


def _seen_parts(leaves: np.ndarray, ridge: np.ndarray) -> list[np.ndarray]:
    """Votes carry a broken leaf on to where its tip would be. The dense map shows where it ends."""
    unseen = (_on_map(ridge, leaves) > MIN_TIP_RIDGE)[:, ::-1].argmax(1).clip(max=MAX_UNSEEN_POINTS)
    return [leaf[: LINE_POINTS - count] for leaf, count in zip(leaves, unseen, strict=True)]
