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
from edge.corn.plants import Plant

SAME_ORGAN_SHARE = 0.05  # of the plant's size: less than the gap between sown stems
NINETY_PERCENT = 1.645  # standard deviations
CROWDED_WIDENING = 2.0  # of the floors below, as measured on rendered plots
# What more frames cannot average away: half of the interval that holds nine errors in ten on
# rendered plants, as a fixed part and a share of the value. docs/accuracy.md gives its coverage.
BASE_UNCERTAINTY = {
    "height_mm": (0, 0.03), "paper_height_mm": (0, 0.035), "distance_mm": (0, 0.01),
    "ear_height_mm": (30, 0.04), "ear_ratio": (0.03, 0), "leaf_count": (2, 0), "lean_deg": (1.2, 0),
    "flag_leaf_height_mm": (30, 0.04), "tassel": (0, 0),
    "length_mm": (80, 0), "paper_length_mm": (80, 0), "collar_height_mm": (55, 0),
    "angle_deg": (13, 0), "paper_angle_deg": (22, 0), "azimuth_deg": (10, 0),
}  # fmt: skip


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


def _combine(samples: list[Values], widening: float) -> tuple[Values, dict[str, float]]:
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
        median, mean = statistics.median(numbers), statistics.fmean(numbers)
        if name == "tassel":
            median = statistics.median_low(numbers)
        values[name] = median % 360 if name == "azimuth_deg" else median
        count, (fixed, share) = len(numbers), BASE_UNCERTAINTY[name]
        scatter = math.dist(numbers, [mean] * count) / math.sqrt(count * max(count - 1, 1))
        uncertainty[name] = math.hypot(
            widening * (fixed + share * abs(median)), NINETY_PERCENT * scatter
        )
    return values, uncertainty


def _same_leaves(reference: Outline, other: Outline) -> dict[int, int]:
    # The nearer two thirds, since tips move most.
    these, others = (o.lines_px[1:, : 2 * LINE_POINTS // 3 : 9] for o in (reference, other))
    gaps = np.linalg.norm(these[:, None] - others, axis=-1).mean(-1) / reference.size_px
    return cheapest_pairs(gaps, SAME_ORGAN_SHARE)


def _fuse_plant(views: list[Plant]) -> MeasuredPlant:
    widening = CROWDED_WIDENING if views[0].is_crowded else 1.0
    values, uncertainty = _combine([view.traits for view in views], widening)
    # The skeleton that is shown is the one with depth and the most usual number of leaves.
    usual = np.median([len(view.outline.leaves) for view in views])
    reference = min(
        views,
        key=lambda v: (isinstance(v.skeleton.stem_mm, Missing), abs(len(v.outline.leaves) - usual)),
    )
    partners = [_same_leaves(reference.outline, view.outline) for view in views]
    leaves = [
        _combine(
            [
                view.leaf_traits[same[rank]]
                for view, same in zip(views, partners, strict=True)
                if rank in same
            ],
            widening,
        )
        for rank in range(len(reference.outline.leaves))
    ]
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
        waiting = dict(enumerate(groups))
        for plant in plants:
            gap, index = min(
                ((plant.outline.gap_to(g[0].outline), i) for i, g in waiting.items()),
                default=(np.inf, 0),
            )
            if gap < SAME_ORGAN_SHARE:
                waiting.pop(index).append(plant)
            else:
                groups.append([plant])
    fused = [_fuse_plant(views) for views in groups if 2 * len(views) >= len(frames)]
    return sorted(fused, key=lambda measurement: measurement.plant.outline.stem.px[0, 0])
