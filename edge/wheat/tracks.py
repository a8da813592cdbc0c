"""A window's sightings, grouped into tracks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.wheat.detections import Detections

NO_EAR = 0  # the id of a detection that belongs to no track


@dataclass(frozen=True, eq=False)
class Track:
    """The sightings of one ear, in order."""

    ear: int
    frames: np.ndarray  # indices into the window's times
    seen: Detections

    @cached_property
    def centre_px(self) -> np.ndarray:
        return self.seen.centres_px.mean(0)

    @cached_property
    def sides_px(self) -> np.ndarray:
        return np.median(self.seen.sides_px, axis=0)

    @property
    def size_px(self) -> float:
        return float(np.sqrt(self.sides_px.prod()))

    def joined(self, other: "Track") -> "Track":
        """With the other's sightings in the frames that this lacks, under the older id."""
        frames, first = np.unique(np.concatenate([self.frames, other.frames]), return_index=True)
        return Track(
            min(self.ear, other.ear), frames, Detections.concatenate([self.seen, other.seen])[first]
        )


def group(ids: list[np.ndarray], found: list[Detections]) -> list[Track]:
    """Tracks from each frame's ids and detections."""
    frames = np.repeat(np.arange(len(ids)), [len(own) for own in ids])
    ears, seen = np.concatenate(ids), Detections.concatenate(found)
    order = np.argsort(ears, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(ears[order])) + 1)
    return [
        Track(int(ears[run[0]]), frames[run], seen[run])
        for run in runs
        if len(run) and ears[run[0]] != NO_EAR
    ]
