"""An anemometer's log, as a spreadsheet or a logger saves it."""

import csv
import re
from datetime import datetime
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.wheat.wind import MAX_WIND_M_S, Wind

MAX_FILE_BYTES = 200_000_000
HEADER_WITHIN_LINES = 20
TIME_COLUMNS, SPEED_COLUMN = ("time_s", "time"), "speed_m_s"


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in ",;\t":
            names = [
                re.sub(r"[\W_]+", "_", cell.lower()).strip("_")
                for cell in next(csv.reader([line], delimiter=delimiter), [])
            ]
            if SPEED_COLUMN in names and set(names) & set(TIME_COLUMNS):
                return index, delimiter, names
    raise UserError(f"{path}: needs UTF-8 text with the columns {SPEED_COLUMN}, and time_s or time")


def read_wind(path: Path, start: datetime | None) -> Wind:
    """`time_s` counts from the first frame. `time` is an ISO date, and needs `start`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    lines = path.read_text("utf-8-sig", "replace").replace("\0", "\ufffd").splitlines()
    header, delimiter, names = _find_header(path, lines)
    dated = "time_s" not in names
    if dated and start is None:
        raise UserError(
            f"{path}: has clock times, so give the time of the first frame with --start"
        )
    columns = names.index("time" if dated else "time_s"), names.index(SPEED_COLUMN)

    readings = []
    for number, row in enumerate(csv.reader(lines[header + 1 :], delimiter=delimiter), header + 2):
        if any(cell.strip() for cell in row[len(names) :]):
            raise UserError(f"{path}, line {number}: has more cells than the header")
        when, speed = (row[column].strip() if column < len(row) else "" for column in columns)
        if speed.lower() in ("", "na", "n/a", "nan"):
            continue
        try:
            if dated and start:
                time_s = (
                    datetime.fromisoformat(when.replace("Z", "+00:00")) - start
                ).total_seconds()
            else:
                time_s = float(when.replace(",", "."))
            readings.append((time_s, float(speed.replace(",", "."))))
        except ValueError:
            example = "2027-06-01 14:30:00" if dated else "12.5"
            raise UserError(
                f"{path}, line {number}: expected a time like {example} and a speed, "
                f"not {when!r} and {speed!r}"
            ) from None
        except TypeError:
            raise UserError(
                f"{path}, line {number}: give a time zone both here and in --start, or in neither"
            ) from None
        if not (np.isfinite(time_s) and 0 <= readings[-1][1] <= MAX_WIND_M_S):
            raise UserError(f"{path}, line {number}: {speed} m/s at {when} is not a wind reading")
    if not readings:
        raise UserError(f"{path}: holds no readings")
    return Wind(*np.array(sorted(readings)).T)
