"""SlimPose's outputs, and the stems and leaves that are read from them.

Every cell on an organ votes for all of its points, and is most accurate about the nearest ones.
Dense maps show where organs run, but not which is which.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from edge.core import polylines
from edge.core.images import sample
from edge.corn.confidence import Evidence
from edge.corn.detecting import keypoints

LINE_POINTS = 48  # about one for each cell along a stem
MIN_VOTE_SCORE = 0.12  # cells in a thicket seldom score much above this
SLACK_PX = 8.0  # added to expected errors, since sure votes are too sure and vague ones too vague
MAX_DISAGREEMENT = 0.6  # mean distance between two votes' points, in expected errors
MAX_END_DISAGREEMENT = 1.1  # leaves that lie together still have tips of their own
ON_ORGAN_PX = 7.0  # cells are trained to vote for organs this near

# An organ's twelve points are evenly spaced, so one matrix draws the spline through them.
SPLINE = CubicSpline(np.linspace(0, 1, 12), np.eye(12), bc_type="natural")(
    np.linspace(0, 1, LINE_POINTS)
)
_BEFORE, _AFTER = (np.arange(12) + np.array([[-1], [1]])).clip(0, 11)
_SLIDE_SHARES = np.array([1, *[keypoints.SLIDE_SHARE] * 10, 1], np.float32)
_MEAN = np.full(12, 1 / 12, np.float32)

Move = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Organ:
    px: np.ndarray  # (LINE_POINTS, 2): root to top, or collar to tip
    evidence: Evidence = field(default_factory=dict)
    confidence: float = 1.0  # that it is a stem or a leaf of corn


@dataclass(frozen=True)
class Votes:
    """For organs of one kind. Positions are complex numbers."""

    scores: np.ndarray
    cells: np.ndarray
    points: np.ndarray  # (votes, 12)
    spreads: np.ndarray  # the expected error of each point

    @staticmethod
    def of(rows: np.ndarray, leaves: bool) -> "Votes":
        rows = rows[(rows[:, 0] > MIN_VOTE_SCORE) & ((rows[:, 1] > 0.5) == leaves)]
        curve = keypoints.LEAF_CURVE if leaves else keypoints.STEM_CURVE
        predicted = rows[:, 8:].reshape(-1, keypoints.POINT_COUNT, 3)[:, curve]
        cells, points = as_complex(rows[:, 2:4]), as_complex(predicted[..., :2])
        return Votes(rows[:, 0], cells, points, np.ascontiguousarray(predicted[..., 2]))

    @cached_property
    def _terms(self) -> np.ndarray:
        """(votes, 48). Each point trusts its surest votes."""
        weights = self.scores[:, None] / self.spreads**3
        parts = 1, self.points.real, self.points.imag, self.spreads
        return np.hstack([weights * part for part in parts])

    def fused_each(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points and spreads that votes agree on, for a (groups, votes) mask."""
        return _means(members.astype(np.float32) @ self._terms)

    def agreeing(self, among: np.ndarray, curve: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Those that lie on the curve, measured as the network's spreads are."""
        heading = curve[_AFTER] - curve[_BEFORE]
        apart = (self.points.take(among, 0) - curve) * (heading.conj() / (np.abs(heading) + 1e-6))
        apart.real *= _SLIDE_SHARES
        errors = np.abs(apart) / (self.spreads.take(among, 0) + (spread + SLACK_PX))
        return among[(errors @ _MEAN < MAX_DISAGREEMENT) & (errors[:, -1] < MAX_END_DISAGREEMENT)]

    def clusters(self, min_score: float) -> np.ndarray:
        """A (organs, votes) mask, surest organ first. Boxes overlap too much to group by."""
        groups = []
        reach, doubt = np.abs(np.diff(self.points)).sum(1), self.spreads @ _MEAN
        middles, free = self.points @ _MEAN, np.ones(len(self.scores), bool)
        for seed in np.argsort(doubt / np.sqrt(reach + 10) / self.scores).tolist():
            if not free[seed]:
                continue
            within = 1.5 * MAX_DISAGREEMENT * (doubt + doubt[seed] + SLACK_PX)
            (near,) = (free & (np.abs(middles - middles[seed]) < within)).nonzero()
            free[seed] = False
            if self.scores[near].sum() < min_score:
                continue
            members = self.agreeing(near, self.points[seed], self.spreads[seed])
            if len(members) > 1:
                members = self.agreeing(near, *_means(self._terms[members].sum(0)))
            free[members] = False
            if self.scores[members].sum() >= min_score:
                groups.append(members)
        mask = np.zeros((len(groups), len(free)), bool)
        for row, members in zip(mask, groups, strict=True):
            row[members] = True
        return mask


def _means(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    total = sums[..., :12]
    return (sums[..., 12:24] + 1j * sums[..., 24:36]) / total, sums[..., 36:] / total


def as_complex(px: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(px, np.float32).view(np.complex64)[..., 0]


def as_xy(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.complex64)[..., None].view(np.float32)


def on_map(dense_map: np.ndarray, px: np.ndarray) -> np.ndarray:
    """At any array of x, y with at least two more axes."""
    spots = (px.reshape(len(px), -1, 2).astype(np.float32) + 0.5) / keypoints.RIDGE_STRIDE - 0.5
    return sample(dense_map, spots).reshape(px.shape[:-1])


def normals(lines: np.ndarray) -> np.ndarray:
    return polylines.tangents(lines)[..., ::-1] * [1, -1]


def across(dense_map: np.ndarray, lines: np.ndarray, offsets_px: np.ndarray) -> np.ndarray:
    """(lines, points, offsets): the map to either side of each point."""
    spots = as_complex(lines)[..., None] + as_complex(normals(lines))[..., None] * offsets_px
    return on_map(dense_map, as_xy(spots))


def snap(lines: np.ndarray, ridge: np.ndarray, stiffness: float) -> np.ndarray:
    """Move each point sideways onto the map's ridge, together with `stiffness` neighbours."""
    offsets = np.arange(-6, 7, dtype=np.float32)
    for reach_px in (4.0, 2.5):
        nearness = np.exp(-0.5 * (offsets / reach_px) ** 2)
        sums = across(ridge, lines, offsets) ** 2 @ np.c_[nearness * offsets, nearness]
        pull, mass = np.moveaxis(gaussian_filter1d(sums, stiffness, axis=1), 2, 0)
        lines = lines + normals(lines) * (pull / (mass + 0.02))[..., None]
    return lines
