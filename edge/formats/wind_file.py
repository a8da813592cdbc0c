"""An anemometer's log."""

from datetime import datetime
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.formats.tables import Table, read_table
from edge.wheat.sway.wind import MAX_WIND_M_S, Wind

SPEED = "speed_m_s"


def _seconds_since(start: datetime | None, table: Table) -> list[float | None]:
    if start is None:
        raise UserError(
            f"{table.path}: has clock times, so give the time of the first frame with --start"
        )
    try:
        return [(time - start).total_seconds() if time else None for time in table.times("time")]
    except TypeError:
        raise UserError(
            f"{table.path}: give a time zone both here and in --start, or in neither"
        ) from None


def read_wind(path: Path, start: datetime | None) -> Wind:
    """`time_s` counts from the first frame. `time` is a date and time, and needs `start`."""
    table = read_table(
        path,
        lambda names: SPEED in names and not {"time_s", "time"}.isdisjoint(names),
        f"the columns {SPEED}, and time_s or time",
    )
    times = (
        table.numbers("time_s", "s") if "time_s" in table.names else _seconds_since(start, table)
    )
    readings = []
    for row, (time_s, speed) in enumerate(zip(times, table.numbers(SPEED, "m/s"), strict=True)):
        if speed is None:
            continue
        if time_s is None or not 0 <= speed <= MAX_WIND_M_S:
            cause = "has no time" if time_s is None else "is not a wind reading"
            raise UserError(f"{table.place(row)}: {speed:g} m/s {cause}")
        readings.append((time_s, speed))
    if not readings:
        raise UserError(f"{path}: holds no readings")
    return Wind(*np.array(sorted(readings)).T)
