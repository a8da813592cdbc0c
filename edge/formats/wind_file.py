"""An anemometer's log: a plain table, a Campbell TOA5 file, or a weather station's export."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import takewhile, zip_longest
from pathlib import Path

from edge.core.choices import WindUnit
from edge.core.errors import UserError
from edge.formats.tables import Table, column_name, is_blank, read_table
from edge.formats.wind_readings import as_wind, in_m_s, parse_reading, unit_in, without_unit
from edge.formats.wind_times import seconds_since, time_columns
from edge.wheat.sway.wind import Wind

log = logging.getLogger(__name__)

PLAIN_NAME = "speed_m_s"
SPEED_NAME = re.compile(r"wind|speed|spd|(^|_)(ws|vent|viento)(_|\d|$)")
NOT_MEAN_SPEED = re.compile(
    r"dir|richtung|angle|bearing|gust|böe|max|peak|lull|minimum|chill|fan|sound|"
    r"(^|_)(hi|high|low|(?<!\d_)min|run|samp|samples|std|stdev|sd|sd1|d1|tmx|tmn|deg|u_wvt)(_|$)"
)
MEAN_WORDS = re.compile(r"average|avg|mean|s_wvt")
AVERAGING_TIME = re.compile(r"\d+_?min(ute)?s?")
OVERFLOWS = ("inf", "-inf", "+inf")


def _could_be_speed(name: str) -> bool:
    return bool(SPEED_NAME.search(name)) and not NOT_MEAN_SPEED.search(name)


def _with_full_headings(table: Table) -> Table:
    """Davis spreads its headings over two rows, and so has two columns named Speed."""
    headings = [
        f"{above} {heading}".strip() if heading and table.headings.count(heading) > 1 else heading
        for heading, above in zip_longest(table.headings, table.row_above, fillvalue="")
    ][: len(table.names)]
    return replace(table, headings=headings, names=list(map(column_name, headings)))


def _split_notes(table: Table) -> tuple[Table, Table]:
    """The rows of units and processing under the header, which have no time; and the readings."""
    times = zip(*map(table.cells, time_columns(table.names)), strict=True)
    count = len(list(takewhile(lambda cells: not re.search(r"\d", "".join(cells)), times)))
    notes = replace(table, rows=table.rows[:count])
    return notes, replace(table, rows=table.rows[count:], lines=table.lines[count:])


def _holds_numbers(cells: list[str]) -> bool:
    """As a column named Wind does not, if it holds the points of the compass."""
    return any(cell[:1].isdigit() for cell in cells)


def _speed_column(table: Table, chosen: str | None) -> int:
    names = table.names
    if wanted := column_name(chosen or "") or (PLAIN_NAME if PLAIN_NAME in names else ""):
        columns = [column for column, name in enumerate(names) if name == wanted]
        columns = columns or [c for c, name in enumerate(names) if f"{wanted}_" in f"{name}_"]
    else:
        columns = [column for column, name in enumerate(names) if _could_be_speed(name)]
        columns = [c for c in columns if _holds_numbers(table.cells(c))] or columns
        # One anemometer's mean and its latest sample say the same; two anemometers do not.
        plain = (
            AVERAGING_TIME.sub("", MEAN_WORDS.sub("", without_unit(names[c]))) for c in columns
        )
        if len({name.replace("_", "") for name in plain}) == 1 < len({names[c] for c in columns}):
            return next((c for c in columns if MEAN_WORDS.search(names[c])), columns[0])
    if len(columns) != 1:
        headings = [table.headings[column] for column in columns] or table.headings
        listed = ", ".join(repr(heading) for heading in headings[:60] if heading)
        raise UserError(f"{table.path}: name the wind speed with --wind-column, one of {listed}")
    return columns[0]


def _stated_unit(table: Table, notes: Table, column: int) -> WindUnit | None:
    units = set(filter(None, map(unit_in, [table.headings[column], *notes.cells(column)])))
    if len(units) > 1:
        both = " and ".join(sorted(unit.value for unit in units))
        raise UserError(
            f"{table.path}: gives {table.headings[column]} in both {both}; "
            "say which with --wind-unit"
        )
    return next(iter(units), None)


def _speed(table: Table, row: int, cell: str, unit: WindUnit | None) -> float | None:
    with suppress(ValueError):
        value, unit_of_cell = parse_reading(cell)
        if unit := unit_of_cell or unit:
            return in_m_s(value, unit)
        raise UserError(
            f"{table.place(row)}: {cell} has no unit; give --wind-unit, or name its column "
            f"{PLAIN_NAME}"
        )
    raise UserError(f"{table.place(row)}: {cell!r} is not a wind speed")


def read_wind(
    path: Path, start: datetime | None, column: str | None = None, unit: WindUnit | None = None
) -> Wind:
    """`time_s` counts from the first frame. Clock times need `start`, which is that frame's."""

    def is_header(names: list[str]) -> bool:
        wanted, times = column_name(column or ""), time_columns(names)
        # A title may mention both a date and the wind, but in one cell.
        others = [name for index, name in enumerate(names) if index not in times]
        has_speed = any(_could_be_speed(name) or (wanted and wanted in name) for name in others)
        return bool(times) and has_speed and names[0] != "toa5"

    needs = f"a column of times and one of wind speeds, such as time_s and {PLAIN_NAME}"
    # Stations write ° and ² in old encodings, but nothing that is read here needs them.
    whole = read_table(
        path, is_header, f"{needs}; --wind-column names another", ascii_suffices=True
    )
    notes, table = _split_notes(_with_full_headings(whole))
    index = _speed_column(table, column)
    unit = unit or _stated_unit(table, notes, index)
    speeds = {
        row: _speed(table, row, cell, unit)
        for row, cell in enumerate(table.cells(index))
        if not is_blank(cell) and cell.lower() not in OVERFLOWS
    }
    readings, times_s = [], seconds_since(start, table) if speeds else []
    for row, speed in speeds.items():
        if (time_s := times_s[row]) is None:
            raise UserError(f"{table.place(row)}: this reading has no time")
        if speed is not None:
            readings.append((time_s, speed))
    wind = as_wind(readings)
    if not len(wind.times_s):
        raise UserError(f"{path}: holds no readings that could be wind speeds")
    if dropped := len(speeds) - len(wind.times_s):
        log.warning("%s: %d impossible readings and spikes are taken as gaps", path, dropped)
    return wind
