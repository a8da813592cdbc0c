"""When each row of a wind log was taken, in seconds from a recording's first frame."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone

from edge.core.errors import UserError
from edge.formats.tables import Table, is_blank, parse_time

ELAPSED = "time_s"
TIME_NAME = re.compile(r"time|date|datum|zeit|heure|hora|fecha|tijd|^ts$|^tmstamp$|_at$")
CLOCK = re.compile(r"\d\d?:\d\d")
DATE = re.compile(r"\d[-./]\d\d?[-./]\d|[a-z]{3}.*\d\d|\d{4}-", re.I)
UNIX_TIME = re.compile(r"\d{10}(\.\d+)?")
MIDNIGHT = " 00:00:00"  # which a workbook's dates carry
ZONE = re.compile(r"(?:utc|gmt) ?(?:([-+])(\d\d?):?(\d\d)?)?", re.I)


def time_columns(names: list[str]) -> list[int]:
    return [column for column, name in enumerate(names) if TIME_NAME.search(name)]


def _in_zone(times: list[datetime | None], heading: str, start: datetime) -> list[datetime | None]:
    """A heading may name the zone. With an offset it is local time, as a bare --start is."""
    found = ZONE.search(heading)
    if not found or (found[1] and not start.tzinfo):
        return times
    offset = f"{found[1]}{found[2]:0>2}:{found[3] or '00'}" if found[1] else "Z"
    zone = datetime.strptime(offset, "%z").tzinfo
    return [time and time.replace(tzinfo=time.tzinfo or zone) for time in times]


def _clock_times(table: Table, start: datetime) -> Iterator[list[datetime | None]]:
    """Each way in which the log gives them, from the plainest down."""
    whole, dates, clocks, unix = [], [], [], []
    for column in time_columns(table.names):
        cells, heading = table.cells(column), table.headings[column]
        if all(cell.endswith(MIDNIGHT) for cell in cells if cell):
            cells = [cell.removesuffix(MIDNIGHT) for cell in cells]
        sample = next((cell for cell in cells if not is_blank(cell)), "")
        if UNIX_TIME.fullmatch(sample):
            unix.append(cells)
        elif CLOCK.match(sample):
            clocks.append((heading, cells))
        elif CLOCK.search(sample):
            whole.append((heading, cells))
        elif DATE.search(sample):
            dates.append(cells)
    for heading, cells in clocks[:1]:
        days = dates[0] if dates else [f"{start:%Y-%m-%d}"] * len(cells)
        pairs = zip(days, cells, strict=True)
        if dates or not (whole or unix):
            whole.append((heading, [clock and f"{day} {clock}" for day, clock in pairs]))
    for heading, cells in whole:
        column_only = replace(table, names=["time"], rows=[[cell] for cell in cells])
        yield _in_zone(column_only.times("time", start.date()), heading, start)
    for cells in unix:
        yield [
            datetime.fromtimestamp(float(cell), timezone.utc) if UNIX_TIME.fullmatch(cell) else None
            for cell in cells
        ]


def seconds_since(start: datetime | None, table: Table) -> list[float | None]:
    if ELAPSED in table.names:
        return table.numbers(ELAPSED, "s")
    if start is None:
        raise UserError(
            f"{table.path}: has clock times, so give the time of the first frame with --start"
        )
    cause = f"needs a date and time of day in each row, or seconds under {ELAPSED}"
    for times in _clock_times(table, start):
        if all(bool(time.tzinfo) == bool(start.tzinfo) for time in times if time):
            return [(time - start).total_seconds() if time else None for time in times]
        cause = "give a time zone both here and in --start, or in neither"
    raise UserError(f"{table.path}: {cause}")


def parse_start(text: str | None) -> datetime | None:
    try:
        return parse_time(text) if text else None
    except ValueError:
        raise UserError(f"--start: {text!r} is not a time like 2027-06-01T14:30:00") from None
