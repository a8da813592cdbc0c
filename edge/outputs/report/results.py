"""The files that a command writes: tables, overlays, and the report that shows them."""

import csv
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

import cv2
import numpy as np

from edge.core.errors import Faults
from edge.core.traits import Trait
from edge.outputs.report import pages
from edge.outputs.report.overlays import as_jpeg

log = logging.getLogger(__name__)

MAX_PICTURES, MAX_ROWS = 12, 300
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


class Table:
    """A CSV file written row by row. The first rows are kept for the report."""

    def __init__(
        self, file: TextIO, labels: Sequence[str], traits: Sequence[Trait], uncertain: bool
    ) -> None:
        self.labels, self.traits = labels, traits
        self.first_rows: list[Mapping[str, Any]] = []
        self.count = 0
        self._uncertain = [trait.name for trait in traits if uncertain]
        self._writer = csv.writer(file)
        reasons = ["missing"] if traits else []
        self._writer.writerow(
            [
                *labels,
                *(t.name for t in traits),
                *(f"{n}_uncertainty" for n in self._uncertain),
                *reasons,
            ]
        )

    def add(self, row: Mapping[str, Any]) -> None:
        cells = [row[name] for name in (*self.labels, *(trait.name for trait in self.traits))]
        cells += [row["uncertainty"].get(name) for name in self._uncertain]
        if self.traits:
            names = defaultdict(list)
            for name, reason in row["missing"].items():
                names[reason].append(name)
            cells.append("; ".join(f"{', '.join(own)}: {reason}" for reason, own in names.items()))
        self._writer.writerow(map(_cell, cells))
        self.count += 1
        if self.count <= MAX_ROWS:
            self.first_rows.append(row)


class Results(ExitStack):
    def __init__(self, folder: Path, faults: Faults) -> None:
        super().__init__()
        self.folder, self.faults = folder, faults
        self._tables: dict[str, Table] = {}
        self._pictures: list[tuple[str, bytes]] = []
        self._warnings: list[str] = []

    def warn(self, text: str) -> None:
        """Of something that leaves the results right, but incomplete or worth a check."""
        log.warning("%s", text)
        self._warnings.append(text)

    def open(self, name: str) -> TextIO:
        # Excel reads accents in a CSV file only after a byte order mark, but R and Python keep
        # the mark in the first header. Plain UTF-8 is right for more of our users' tools.
        return self.enter_context(
            (self.folder / name).open("w", encoding="utf-8", errors="backslashreplace", newline="")
        )

    def table(
        self,
        name: str,
        labels: Sequence[str],
        traits: Sequence[Trait] = (),
        uncertain: bool = False,
    ) -> Table:
        self._tables[name] = Table(self.open(f"{name}.csv"), labels, traits, uncertain)
        return self._tables[name]

    def show(self, caption: str, image: np.ndarray) -> None:
        if len(self._pictures) < MAX_PICTURES:
            self._pictures.append((caption, as_jpeg(image)))

    def save_picture(self, name: str, image: np.ndarray) -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
        self.show(path.stem, image)

    def write_report(self, title: str, *names: str) -> None:
        tables = [
            pages.table(n.capitalize(), t.labels, t.traits, t.first_rows)
            for n, t in self._tables.items()
            if n in names
        ]
        self.open("report.html").write(
            pages.render(
                "report.html",
                title=title,
                faults=[*self.faults, *self._warnings],
                pictures=self._pictures,
                tables=tables,
                max_pictures=MAX_PICTURES,
                max_rows=MAX_ROWS,
            )
        )
