"""Charts of curves as plain data, which the page and the reports each draw."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from edge.core.clock import DAY_S
from edge.outputs.report.axes import Axis
from edge.outputs.report.colours import Style

GAP_STEPS = 4  # a line is not drawn across this many missing points, unless they are just a night

Point = tuple[float, float]


@dataclass(frozen=True)
class Curve:
    name: str
    style: Style
    runs: list[list[Point]]  # each is drawn as an unbroken line


@dataclass(frozen=True)
class CurveChart:
    x: Axis
    y: Axis
    curves: list[Curve]


def broken_at_gaps(points: Sequence[Point]) -> list[list[Point]]:
    """For points in order of time. A line across an outage would pass for measurements."""
    steps_s = [after[0] - before[0] for before, after in pairwise(points)]
    longest_s = max(GAP_STEPS * statistics.median(steps_s or [0]), DAY_S)
    runs = [list(points[:1])]
    for step_s, point in zip(steps_s, points[1:], strict=True):
        if step_s > longest_s:
            runs.append([])
        runs[-1].append(point)
    return runs


def curve_chart(
    curves: Sequence[Curve],
    x_axis: Callable[[float, float], Axis],
    y_axis: Callable[[float, float], Axis],
) -> CurveChart | None:
    """None when there is no point to draw."""
    filled = [curve for curve in curves if any(curve.runs)]
    if not filled:
        return None
    xs, ys = zip(*(point for curve in filled for run in curve.runs for point in run), strict=True)
    return CurveChart(x_axis(min(xs), max(xs)), y_axis(min(ys), max(ys)), filled)
