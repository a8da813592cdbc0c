"""The hours of the day in which a stand measures."""

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

CLOCK = r"([01]?\d|2[0-3]|24(?![:.](?!00)))(?:[:.]([0-5]\d))?"
SPAN = re.compile(rf"\s*{CLOCK}\s*(?:-|\u2013|to)\s*{CLOCK}\s*")
DAY = timedelta(1)


class Span(NamedTuple):
    """From midnight on the local clock. One that passes midnight ends after a day."""

    start: timedelta
    end: timedelta


def _span(text: object) -> Span:
    if not (found := SPAN.fullmatch(str(text))):
        raise ValueError("write each span on the 24-hour clock, like 10:00-14:30")
    start, end = (timedelta(hours=int(found[at]), minutes=int(found[at + 1] or 0)) for at in (1, 3))
    if start == end:
        raise ValueError("a span must not end when it starts")
    return Span(start, end if end > start else end + DAY)


def _spans(value: object) -> list[Span]:
    return list(map(_span, value if isinstance(value, list) else str(value).split(",")))


Hours = Annotated[list[Span], BeforeValidator(_spans)]


def closed_for_s(hours: Sequence[Span], now: float, zone: tzinfo | None) -> float:
    """Until the next span starts, in true seconds even as the clocks change; 0 within one."""
    today = datetime.combine(datetime.fromtimestamp(now, zone), time(), zone)
    waits = (
        max((midnight + span.start).timestamp() - now, 0)
        for midnight in (today - DAY, today, today + DAY)
        for span in hours
        if now < (midnight + span.end).timestamp()
    )
    return min(waits, default=0)
