"""cropstand's own values, from the files that its commands wrote."""

import csv
from collections.abc import Iterator
from pathlib import Path

from edge.core.errors import UserError

RESULT_FILES = ("observations", "plants", "leaves", "counts", "canopy")

Row = dict[str, str]


def _rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            yield from csv.DictReader(file, restval="")
        except csv.Error as error:
            raise UserError(f"{path}: not a file that cropstand wrote ({error})") from error


def read_values(results: Path, traits: set[str]) -> Iterator[tuple[str, Row, str]]:
    """Each trait's name, the row that says what it is of, and its value or an empty cell."""
    paths = [results] if results.is_file() else [results / f"{name}.csv" for name in RESULT_FILES]
    if not any(map(Path.is_file, paths)):
        raise UserError(f"{results}: holds no results of cropstand corn, wheat or export")
    for path in filter(Path.is_file, paths):
        for row in _rows(path):
            if "trait" not in row:
                yield from ((name, row, row[name]) for name in traits if name in row)
            elif row["trait"] in traits and row.get("level") != "ear":
                yield row["trait"], row | {"date": row.get("time", "")[:10]}, row.get("value", "")
