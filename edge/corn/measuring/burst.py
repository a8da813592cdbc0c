"""Several frames of one moment, fused into one measurement with uncertainties."""

import math
import statistics
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.capture.frame import Frame
from edge.core import timing, traits
from edge.core.assignment import cheapest_pairs
from edge.core.images import rescale
from edge.core.traits import Missing, Values
from edge.corn.detecting.organs import LINE_POINTS
from edge.corn.detecting.outline import Outline
from edge.corn.measuring.uncertainty import uncertainty_of
from edge.corn.plants import Plant

SAME_ORGAN_SHARE = 0.05  # of the plant's size: less than the gap between sown stems


@dataclass(frozen=True)
class MeasuredPlant:
    plant: Plant  # one frame's skeleton, with the traits of all
    frames: int
    uncertainty: dict[str, float]
    leaf_uncertainties: tuple[dict[str, float], ...]


class Burst:
    """Keeps the frames that differ least from the ones before and after."""

    def __init__(self, size: int) -> None:
        self.size, self.offered = size, 0
        self.last: Frame | None = None
        self._small, self._change = np.zeros(0), 0.0
        self._kept: list[tuple[float, Frame]] = []

    def offer(self, frame: Frame) -> None:
        small = rescale(frame.left, 0.25)
        if self.last:
            change = cv2.norm(self._small, small, cv2.NORM_L1)
            self._kept = self._with_last(change + (self._change if self.offered > 1 else change))
            self._change = change
        self.last, self._small, self.offered = frame, small, self.offered + 1

    def _with_last(self, motion: float) -> list[tuple[float, Frame]]:
        frames = [*self._kept, *([(motion, self.last)] if self.last else [])]
        return sorted(frames, key=lambda pair: pair[0])[: self.size]

    def stillest(self) -> list[Frame]:
        """Stillest first."""
        return [frame for _, frame in self._with_last(2 * self._change)]


def _combine(samples: list[Values], plant: Plant) -> tuple[Values, dict[str, float]]:
    values, uncertainty = {}, {}
    for name in samples[0]:
        column = [sample[name] for sample in samples]
        reasons = [value for value in column if isinstance(value, Missing)]
        numbers = [float(value) for value in column if not isinstance(value, Missing)]
        if len(reasons) > len(numbers):
            values[name] = traits.quantile(reasons, 0.5, reasons[0])
            continue
        if name == "azimuth_deg":
            numbers = [numbers[0] + math.remainder(turn - numbers[0], 360) for turn in numbers]
        median = (statistics.median_low if name == "tassel" else statistics.median)(numbers)
        values[name] = median % 360 if name == "azimuth_deg" else median
        uncertainty[name] = uncertainty_of(name, numbers, plant)
    return values, uncertainty


def _same_leaves(reference: Outline, other: Outline) -> dict[int, int]:
    # The nearer two thirds, since tips move most.
    these, others = (o.lines_px[1:, : 2 * LINE_POINTS // 3 : 9] for o in (reference, other))
    gaps = np.linalg.norm(these[:, None] - others, axis=-1).mean(-1) / reference.size_px
    return cheapest_pairs(gaps, SAME_ORGAN_SHARE)


def _fuse_plant(views: list[Plant]) -> MeasuredPlant:
    values, uncertainty = _combine([view.traits for view in views], views[0])
    # The skeleton that is shown is the one with depth and the most usual number of leaves.
    usual = np.median([len(view.outline.leaves) for view in views])
    reference = min(
        views,
        key=lambda v: (isinstance(v.skeleton.stem_mm, Missing), abs(len(v.outline.leaves) - usual)),
    )
    samples: list[list[Values]] = [[] for _ in reference.outline.leaves]
    for view in views:
        for rank, same in _same_leaves(reference.outline, view.outline).items():
            samples[rank].append(view.leaf_traits[same])
    leaves = [_combine(sample, views[0]) for sample in samples]
    return MeasuredPlant(
        replace(reference, traits=values, leaf_traits=tuple(leaf for leaf, _ in leaves)),
        len(views),
        uncertainty,
        tuple(errors for _, errors in leaves),
    )


@timing.stage("traits")
def fuse(frames: list[list[Plant]]) -> list[MeasuredPlant]:
    """The plants that at least half of the frames show, from left to right."""
    groups: list[list[Plant]] = []
    for plants in frames:
        outlines = [plant.outline for plant in plants]
        gaps = np.reshape(
            [g[0].outline.gaps_to(outlines) for g in groups], (len(groups), len(plants))
        )
        same = cheapest_pairs(gaps.T, SAME_ORGAN_SHARE)
        for index, group in same.items():
            groups[group].append(plants[index])
        groups += [[plant] for index, plant in enumerate(plants) if index not in same]
    fused = [_fuse_plant(views) for views in groups if 2 * len(views) >= len(frames)]
    return sorted(fused, key=lambda measurement: measurement.plant.outline.stem.px[0, 0])
