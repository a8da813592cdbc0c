"""A window's sightings, grouped into tracks."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from edge.wheat.detecting.detections import Detections

MIN_SIGHTINGS = 3  # fewer have no spread
NEIGHBOURS = 6  # the ring of ears around one, which could be mistaken for it and share its gusts
JITTER_SHARE = 0.03  # of an ear's size: how far a box's centre wanders on a still ear
SIDE_LOG_SPREAD = 0.07  # how much one ear's box changes in width and height between frames
NO_EAR = 0  # the id of a detection that belongs to no track

Carried = tuple[np.ndarray, np.ndarray]  # ears' ids, and the centres to which their texture has led


@dataclass(frozen=True, eq=False)
class Track:
    """The sightings of one ear, in order."""

    ear: int
    frames: np.ndarray  # indices into the window's times
    seen: Detections
    is_steadied: bool = False  # by the ear's own texture, nearly throughout

    @cached_property
    def centre_px(self) -> np.ndarray:
        return self.seen.centres_px.mean(0)

    @cached_property
    def sides_px(self) -> np.ndarray:
        return np.sort(self.seen.sides_px.T)[:, len(self.frames) // 2]

    @cached_property
    def log_sides(self) -> list[float]:
        return np.log(self.sides_px).tolist()

    @cached_property
    def size_px(self) -> float:
        return math.sqrt(self.sides_px[0] * self.sides_px[1])

    @cached_property
    def variance_px2(self) -> float:
        """Of both axes together."""
        return float(((self.seen.centres_px - self.centre_px) ** 2).sum() / len(self.frames))

    @cached_property
    def jitter_px2(self) -> float:
        """The detector's noise along each axis."""
        # The median passes over boxes that jump. For normal noise it is 0.455 of the mean.
        return float(np.median(noise_samples(self.seen.centres_px))) / 0.455 + 1e-4

    def with_sightings(self, **columns: np.ndarray) -> "Track":
        return replace(self, seen=replace(self.seen, **columns))

    def uncut(self, size_px: np.ndarray) -> "Track":
        centres, sides = self.seen.centres_px, self.seen.sides_px
        cut = _is_cut(centres, sides, size_px)
        if not cut.any():
            return self
        whole = [
            np.median(side[~flags]) if (~flags).sum() >= MIN_SIGHTINGS else np.quantile(side, 0.9)
            for side, flags in zip(sides.T, cut.T, strict=True)
        ]
        centres, sides = uncut(centres, sides, np.array(whole), size_px)
        return self.with_sightings(centres_px=centres, sides_px=sides)

    def joined(self, other: "Track") -> "Track":
        """With the other's sightings in the frames that this lacks, under the older id."""
        frames, first = np.unique(np.concatenate([self.frames, other.frames]), return_index=True)
        return Track(
            min(self.ear, other.ear), frames, Detections.concatenate([self.seen, other.seen], first)
        )


def noise_samples(path: np.ndarray) -> np.ndarray:
    """Their mean is the noise's variance. Sway hardly reaches fourth differences."""
    weights = np.array([1, -4, 6, -4, 1])
    return np.diff(path, 4, axis=0) ** 2 / (weights @ weights) if len(path) > 4 else np.ones(1)


def gaps_to(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From each value to the nearest of the known ones, which rise."""
    following = np.searchsorted(known, values).clip(1, len(known) - 1)
    return np.minimum(np.abs(known[following] - values), np.abs(known[following - 1] - values))


def _is_cut(centres_px: np.ndarray, sides_px: np.ndarray, size_px: np.ndarray) -> np.ndarray:
    return np.minimum(centres_px, size_px - centres_px) < sides_px * (1 + SIDE_LOG_SPREAD) / 2


def uncut(
    centres_px: np.ndarray, sides_px: np.ndarray, whole_px: np.ndarray, size_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sides, with boxes that the picture's edge cuts grown back to their whole."""
    lost = np.maximum(whole_px - sides_px, 0) * _is_cut(centres_px, sides_px, size_px)
    return centres_px + np.copysign(lost / 2, centres_px - size_px / 2), sides_px + lost


def group(ids: list[np.ndarray], found: list[Detections]) -> list[Track]:
    """Tracks from each frame's ids and detections."""
    ears = np.concatenate(ids)
    order = np.argsort(ears, kind="stable")
    frames = np.repeat(np.arange(len(ids)), list(map(len, ids)))[order]
    ears, seen = ears[order], Detections.concatenate(found, order)
    return [
        Track(int(ears[start]), frames[start:stop], seen[start:stop])
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(ears)) + 1, len(ears)])
        if stop - start >= MIN_SIGHTINGS and ears[start] != NO_EAR
    ]


def earlier_places(ids: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the ears that both frames show: in `ids`, and in `earlier`."""
    order = earlier.argsort()
    places = earlier.searchsorted(ids, sorter=order)
    now = np.flatnonzero((places < len(earlier)) & (ids != NO_EAR))
    before = order[places[now]]
    shared = earlier[before] == ids[now]
    return now[shared], before[shared]
