"""The range and the ticks of a chart's axis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from edge.core.clock import DAY_S

MAX_TICKS = 6  # as many as a phone has room for
MARGIN_SHARE = 0.04
MIN_SPAN_SHARE = 0.04  # of the values' size, so that noise does not look like a trend
STEPS_MIN = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)
STEPS_DAYS = (1, 2, 4, 7, 14, 28, 56, 91, 182, 365)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]  # a label may have two lines
    title: str = ""

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def _widened(low: float, high: float, least_span: float) -> tuple[float, float]:
    half = max(high - low, least_span) * (0.5 + MARGIN_SHARE)
    return (low + high) / 2 - half, (low + high) / 2 + half


def value_axis(low: float, high: float, title: str = "", decimals: int = 6) -> Axis:
    """It spans the values, and starts at zero only if they come near it."""
    finest = 10.0**-decimals
    start, end = _widened(low, high, max(MIN_SPAN_SHARE * max(abs(low), abs(high)), 2 * finest))
    start = max(start, 0) if low >= 0 else start
    rough = max((end - start) / MAX_TICKS, finest)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    places = max(-math.floor(math.log10(step) + 1e-6), 0)
    values = (index * step for index in range(math.ceil(start / step), math.floor(end / step) + 1))
    return Axis(start, end, [(value, f"{value:.{places}f}") for value in values], title)


def _moments(first: datetime, last: datetime, step: timedelta) -> Iterator[datetime]:
    """Counted from a midnight on the wall clock, so that summer time moves no tick."""
    moment = first.replace(hour=0, minute=0, second=0, microsecond=0)
    if step >= timedelta(days=1) and moment < first:
        moment += timedelta(days=1)
    while moment <= last:
        if moment >= first:
            yield moment
        moment += step


def time_axis(low: float, high: float, zone: tzinfo | None, days: bool = False) -> Axis:
    """For seconds since 1970. A tick that is a time of day also names each new day.

    With `days`, the values are whole days, and so are the ticks.
    """
    start, end = _widened(low, high, 2 * DAY_S if days else 3 * 60)
    rough_s = max((end - start) / (MAX_TICKS - 1), DAY_S if days else 0)
    steps_s = [60 * minutes for minutes in STEPS_MIN] + [DAY_S * count for count in STEPS_DAYS]
    step_s = next((step_s for step_s in steps_s if step_s >= rough_s), rough_s)
    first, last = datetime.fromtimestamp(start, zone), datetime.fromtimestamp(end, zone)
    ticks, named = [], None
    for moment in _moments(first, last, timedelta(seconds=step_s)):
        day = f"{moment.day} {moment:%b}"
        upper, lower = (f"{moment:%H:%M}", day) if step_s < DAY_S else (day, str(moment.year))
        ticks.append((moment.timestamp(), upper if lower == named else f"{upper}\n{lower}"))
        named = lower
    return Axis(start, end, ticks)
