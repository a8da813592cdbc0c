"""The files that a command writes: tables, overlays, and the report that shows them."""

import csv
import logging
import re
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
from edge.outputs.report.charts import Figure
from edge.outputs.report.digest import Digest
from edge.outputs.report.overlays import Overlay
from edge.outputs.report.pictures import Picture
from edge.trial.sheet import Sheet

log = logging.getLogger(__name__)

MAX_PICTURES, MAX_ROWS = 12, 300
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?")  # as a sheet's longitude is


def _cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula and not NEGATIVE_NUMBER.fullmatch(value) else value


def reasons_text(missing: Mapping[str, str]) -> str:
    names = defaultdict(list)
    for name, reason in missing.items():
        names[reason].append(name)
    return "; ".join(f"{', '.join(alike)}: {reason}" for reason, alike in names.items())


class Table:
    """A CSV file written row by row. Its first rows and a digest are kept for the report."""

    def __init__(
        self,
        file: TextIO,
        labels: Sequence[str],
        traits: Sequence[Trait],
        uncertain: bool,
        trailing: Sequence[str],
        details: Sequence[str],
    ) -> None:
        """After the traits come the `trailing` fields, and then the sheet's `details`."""
        self.labels, self.traits = labels, traits
        self.first_rows: list[Mapping[str, Any]] = []
        self.digest, self.count = Digest(traits), 0
        self._uncertain = [trait.name for trait in traits if uncertain]
        self._trailing, self._details = trailing, details
        self._writer = csv.writer(file)
        columns = [
            *labels,
            *(trait.name for trait in traits),
            *(f"{name}_uncertainty" for name in self._uncertain),
            *(["missing"] if traits else []),
            *trailing,
        ]
        carried = [f"sheet_{name}" if name.casefold() in columns else name for name in details]
        self._writer.writerow(map(_cell, columns + carried))

    def add(self, row: Mapping[str, Any]) -> None:
        cells = [row[name] for name in (*self.labels, *(trait.name for trait in self.traits))]
        cells += [row["uncertainty"].get(name) for name in self._uncertain]
        cells += [reasons_text(row["missing"])] if self.traits else []
        cells += [row[name] for name in self._trailing]
        cells += [row["details"].get(name) for name in self._details]
        self._writer.writerow(map(_cell, cells))
        self.count += 1
        if self.traits:
            self.digest.add(row)
        if self.count <= MAX_ROWS:
            self.first_rows.append(row)


class Results(ExitStack):
    def __init__(self, folder: Path, faults: Faults, sheet: Sheet | None = None) -> None:
        super().__init__()
        self.folder, self.faults, self.sheet = folder, faults, sheet
        self.tables: dict[str, Table] = {}
        self.figures: list[Figure] = []  # for the report, of what no table holds
        self._pictures: list[Picture] = []
        self._picture_count = 0
        self._warnings: list[str] = []

    def warn(self, text: str) -> None:
        """Of something that leaves the results right, but incomplete or worth a check."""
        log.warning("%s", text)
        self._warnings.append(text)

    def place(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def open(self, name: str, until: ExitStack | None = None) -> TextIO:
        # Excel reads accents in a CSV file only after a byte order mark, but R and Python keep
        # the mark in the first header. Plain UTF-8 is right for more of our users' tools.
        return (until or self).enter_context(
            self.place(name).open("w", encoding="utf-8", errors="backslashreplace", newline="")
        )

    def table(
        self,
        name: str,
        labels: Sequence[str],
        traits: Sequence[Trait] = (),
        uncertain: bool = False,
        trailing: Sequence[str] = (),
        details: bool = False,
    ) -> Table:
        file = self.open(f"{name}.csv")
        carried = self.sheet.headings if self.sheet and details else ()
        self.tables[name] = Table(file, labels, traits, uncertain, trailing, carried)
        return self.tables[name]

    def show(self, name: str, overlay: Overlay, caption: str = "") -> None:
        self._picture_count += 1
        if len(self._pictures) < MAX_PICTURES:
            self._pictures.append(Picture.of(name, overlay, caption))

    def save_picture(self, name: str, image: np.ndarray) -> None:
        path = self.place(name)
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())

    def save_overlay(self, name: str, overlay: Overlay, caption: str) -> None:
        self.save_picture(f"overlays/{name}.jpg", overlay.lettered())
        self.show(name, overlay, caption)

    def write_report(self, report: pages.Report, folder: str = "") -> None:
        self.open(f"{folder}report.html").write(
            pages.render(
                "report.html",
                report=report,
                warnings=[*self.faults, *self._warnings],
                pictures=self._pictures,
                picture_count=self._picture_count,
            )
        )
