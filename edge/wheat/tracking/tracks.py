"""A window's sightings, grouped into tracks."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edge.wheat.detecting.detections import Detections

MIN_FRAGMENT = 3  # sightings
NO_EAR = 0  # the id of a detection that belongs to no track


@dataclass(frozen=True, eq=False)
class Track:
    """The sightings of one ear, in order."""

    ear: int
    frames: np.ndarray  # indices into the window's times
    seen: Detections
    is_steadied: bool = False  # by the ear's own texture

    @cached_property
    def centre_px(self) -> np.ndarray:
        return self.seen.centres_px.mean(0)

    @cached_property
    def sides_px(self) -> np.ndarray:
        return np.sort(self.seen.sides_px.T)[:, len(self.frames) // 2]

    @cached_property
    def size_px(self) -> float:
        return math.sqrt(self.sides_px[0] * self.sides_px[1])

    @cached_property
    def look(self) -> np.ndarray:
        return self.seen.looks.mean(0)

    @cached_property
    def variance_px2(self) -> float:
        """Of both axes together."""
        return float(((self.seen.centres_px - self.centre_px) ** 2).sum() / len(self.frames))

    @cached_property
    def jitter_px2(self) -> float:
        """The detector's noise, from fourth differences, which sway hardly reaches."""
        rough = np.diff(self.seen.centres_px, 4, axis=0)
        return float(np.median(rough**2) / (70 * 0.455)) + 1e-4 if len(rough) else 1.0

    def joined(self, other: "Track") -> "Track":
        """With the other's sightings in the frames that this lacks, under the older id."""
        frames, first = np.unique(np.concatenate([self.frames, other.frames]), return_index=True)
        return Track(
            min(self.ear, other.ear), frames, Detections.concatenate([self.seen, other.seen], first)
        )


def group(ids: list[np.ndarray], found: list[Detections]) -> list[Track]:
    """Tracks from each frame's ids and detections."""
    ears = np.concatenate(ids)
    order = np.argsort(ears, kind="stable")
    frames = np.repeat(np.arange(len(ids)), [len(own) for own in ids])[order]
    ears, seen = ears[order], Detections.concatenate(found, order)
    return [
        Track(int(ears[start]), frames[start:stop], seen[start:stop])
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(ears)) + 1, len(ears)])
        if stop - start >= MIN_FRAGMENT and ears[start] != NO_EAR
    ]


def earlier_places(ids: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the ears that both frames show: in `ids`, and in `earlier`."""
    order = earlier.argsort()
    places = earlier.searchsorted(ids, sorter=order)
    now = np.flatnonzero((places < len(earlier)) & (ids != NO_EAR))
    before = order[places[now]]
    shared = earlier[before] == ids[now]
    return now[shared], before[shared]
