"""A plant's 2D skeleton, and how one pass of the network gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge.core import polylines, timing
from edge.corn.confidence import LIKELY_CONFIDENCE, probability
from edge.corn.detecting import keypoints
from edge.corn.detecting.landmarks import Landmarks, find_landmarks
from edge.corn.detecting.leaves import find_leaves
from edge.corn.detecting.organs import LINE_POINTS, Move, Organ, across
from edge.corn.detecting.stems import find_stems

SIZE_PER_LEAF = 1.5  # a young plant is about this many of its longest leaves across
MAX_COLLAR_GAP_PX = 28.0  # about 12 cm at the scale where the network works
NO_ROOTS = np.zeros((0, 2))


@dataclass(frozen=True)
class Outline:
    """With leaves from the lowest up."""

    stem: Organ
    leaves: tuple[Organ, ...]
    landmarks: Landmarks

    @property
    def organs(self) -> tuple[Organ, ...]:
        return self.stem, *self.leaves

    @cached_property
    def lines_px(self) -> np.ndarray:
        """(organs, points, 2), with the stem first."""
        return np.array([organ.px for organ in self.organs])

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.lines_px.min((0, 1)), self.lines_px.max((0, 1))])

    @cached_property
    def size_px(self) -> float:
        """Its height or width, or more when its leaves are long for that, as a young plant's."""
        longest = polylines.arc_lengths(self.lines_px[1:]).max(initial=0)
        return max(float(np.ptp(self.corners, axis=0).max()), SIZE_PER_LEAF * longest, 1)

    @property
    def ear_px(self) -> np.ndarray | None:
        ear = self.landmarks.ear
        return polylines.at_index(self.stem.px, ear) if isinstance(ear, float) else None

    def gaps_to(self, others: Sequence["Outline"]) -> np.ndarray:
        """How far their stems run from this one, as a share of this plant's size."""
        spots = np.reshape([other.stem.px[::6] for other in others], (-1, LINE_POINTS // 6, 2))
        return np.median(polylines.nearest(self.stem.px, spots)[1], 1) / self.size_px

    def moved(self, move: Move) -> "Outline":
        moved = zip(self.organs, move(self.lines_px), strict=True)
        stem, *leaves = (replace(organ, px=px) for organ, px in moved)
        return Outline(stem, tuple(leaves), self.landmarks)


def _judged(organ: Organ, model: str, **clues: float) -> Organ:
    evidence = {**organ.evidence, **clues}
    return Organ(organ.px, evidence, probability(model, evidence))


def attach_leaves(stems: list[Organ], leaves: list[Organ]) -> list[tuple[int, Organ]]:
    """Each leaf whose collar lies on a stem, from the lowest up, with that stem's index."""
    if not stems or not leaves:
        return []
    collars = np.array([leaf.px[0] for leaf in leaves])
    along, gaps = np.array([polylines.nearest(s.px[::3], collars) for s in stems]).swapaxes(0, 1)
    owners = gaps.argmin(0)
    gaps, along = (table[owners, np.arange(len(leaves))] for table in (gaps, along))
    return [
        (owners[i], _judged(leaves[i], "leaf", collar_gap=gaps[i]))
        for i in along.argsort()
        if gaps[i] < MAX_COLLAR_GAP_PX
    ]


@timing.stage("grouping")
def read_outlines(
    votes: np.ndarray, ridges: np.ndarray, roots_px: np.ndarray = NO_ROOTS
) -> list[Outline]:
    """From the corn graph's outputs, in its input's pixels. Unlikely plants are included."""
    if not (stems := find_stems(votes, ridges, roots_px)):
        return []
    attached = attach_leaves(stems, find_leaves(votes, ridges))
    likely = [(owner, leaf) for owner, leaf in attached if leaf.confidence >= LIKELY_CONFIDENCE]
    outlines, lines = [], np.array([stem.px for stem in stems])
    beside = across(ridges[keypoints.LEAF_MAP], lines, np.linspace(-40, 40, 21, dtype=np.float32))
    for index, (stem, landmarks) in enumerate(
        zip(stems, find_landmarks(lines, ridges), strict=True)
    ):
        leaves = [leaf for owner, leaf in likely if owner == index]
        clues = {
            "leaves": sum(leaf.confidence for leaf in leaves) ** 0.5,
            "foliage": float(beside[index].mean()) ** 0.5,
        }
        outlines.append(Outline(_judged(stem, "plant", **clues), tuple(leaves), landmarks))
    return outlines
