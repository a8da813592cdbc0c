"""The charts of a report, as plain data. Its template draws them in SVG, at any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.core.traits import Trait
from edge.outputs.report import words
from edge.outputs.report.axes import Axis, value_axis
from edge.outputs.report.curves import CurveChart

MIN_HISTOGRAM_VALUES = 5  # fewer are better read from the table
MIN_BINS, MAX_BINS = 5, 24


@dataclass(frozen=True)
class Histogram:
    x: Axis
    y: Axis
    bars: list[tuple[float, float, int]]  # from, to and count


class Strip(NamedTuple):
    """A row of a comparison: the values of its plots, with their mean and standard deviation."""

    name: str
    colour: str
    values: Sequence[float]
    mean: float
    sd: float | None = None


@dataclass(frozen=True)
class Comparison:
    x: Axis
    strips: list[Strip]
    decimals: int


@dataclass(frozen=True)
class Figure:
    caption: str
    chart: CurveChart | Histogram | Comparison

    @property
    def kind(self) -> str:
        return type(self.chart).__name__


def histogram(trait: Trait, values: np.ndarray, things: str) -> Figure | None:
    if len(values) < MIN_HISTOGRAM_VALUES:
        return None
    # Bins hold a whole number of the trait's last digit, or rounding would make them uneven.
    digit, bins = 10.0**-trait.decimals, np.clip(np.sqrt(2 * len(values)), MIN_BINS, MAX_BINS)
    width = digit * np.ceil((np.ptp(values) / digit + 1) / bins)
    start = values.min() - digit / 2
    counts = np.bincount(((values - start) // width).astype(int)).tolist()
    bars = [(start + i * width, start + (i + 1) * width, n) for i, n in enumerate(counts) if n]
    x = value_axis(bars[0][0], bars[-1][1], "", trait.decimals)
    y = value_axis(0, max(counts), words.heading(trait), 0)
    return Figure(
        f"How many of the {len(values):,} {things} have each value.", Histogram(x, y, bars)
    )


def comparison(trait: Trait, strips: Sequence[Strip], caption: str) -> Figure | None:
    """The highest comes first."""
    if len(strips) < 2:
        return None
    ends = [
        end
        for strip in strips
        for end in (*strip.values, strip.mean - (strip.sd or 0), strip.mean + (strip.sd or 0))
    ]
    x = value_axis(min(ends), max(ends), words.heading(trait), trait.decimals)
    ranked = sorted(strips, key=lambda strip: -strip.mean)
    return Figure(caption, Comparison(x, ranked, trait.decimals))
