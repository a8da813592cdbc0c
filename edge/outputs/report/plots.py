"""plots.csv: one row for each source and plot, however many frames the source has."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edge.capture import dates
from edge.capture.frame import Frame
from edge.core import traits
from edge.core.site import PLOT_FIELDS, Plot, Site
from edge.core.traits import Missing, Trait, Values
from edge.core.version import version
from edge.outputs.report.results import Results
from edge.pipeline.provenance import PROVENANCE_FIELDS, Provenance
from edge.trial.days import NOT_MEASURED, Days, medians
from edge.trial.sheet import Entry, Sheet

ORIGIN_FIELDS = ("time", *PROVENANCE_FIELDS)


@dataclass(frozen=True)
class Origin:
    """The file that a row came from, when that was taken, and what measured it."""

    source: str
    taken: dates.Taken | None = None
    provenance: Provenance = field(default_factory=lambda: Provenance(version()))

    @staticmethod
    def of_rejected(frame: Frame) -> "Origin":
        return Origin(frame.source, frame.taken)

    @property
    def fields(self) -> dict[str, Any]:
        return {"source": self.source, "time": dates.as_text(self.taken), **asdict(self.provenance)}


def with_density(values: Values, area_m2: float | None) -> Values:
    """An area that the user gives takes the place of one from stereo."""
    if area_m2 is None:
        return {"ears_per_m2": Missing("needs --area-m2"), **values}
    return {**values, "ears_per_m2": traits.derive(lambda ears: ears / area_m2, values["ears"])}


def _whole(path: Path | str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the name that the sheet has)


class Layout:
    """Which plot and genotype each source shows: as configured, or as the sheet says."""

    def __init__(self, sources: Sequence[Path], site: Site, sheet: Sheet | None) -> None:
        self.site, self.sheet = site, sheet
        self._root = os.path.commonpath([_whole(path).parent for path in sources])
        self._entries: dict[tuple[str, str | None], Entry] = {}
        if sheet:  # so that a wrong sheet is known before hours of measuring
            sheet.expect(map(_whole, sources))
            for path in sources:
                for plot in site.areas:
                    self.entry(str(path), plot)
            sheet.refuse_if_unused()

    def entry(self, source: str, plot: Plot | None) -> Entry:
        configured = Entry(plot.name, plot.genotype) if plot else Entry(None, None)
        if not self.sheet:
            return configured
        if (key := (source, configured.plot)) not in self._entries:
            alone = len(self.site.areas) == 1
            self._entries[key] = self.sheet.entry(_whole(source), configured, alone)
        return self._entries[key]

    def labels(self, origin: Origin, plot: Plot | None) -> dict[str, Any]:
        return origin.fields | self.entry(origin.source, plot).fields

    def short_name(self, source: str) -> str:
        """With as many of its folders as tell it from the other sources."""
        return os.path.relpath(source, self._root)


class PlotTable:
    """Holds one source at a time, and writes its rows when the next begins."""

    def __init__(
        self, results: Results, table: tuple[Trait, ...], layout: Layout, in_order: bool = False
    ) -> None:
        self._traits, self._layout = table, layout
        self._file = results.table(
            "plots", ("source", *PLOT_FIELDS), table, trailing=ORIGIN_FIELDS, details=True
        )
        self.days = Days(table, in_order)
        self._origin: Origin | None = None
        self._measurements: dict[int, list[Values]] = defaultdict(list)
        self._absent = NOT_MEASURED

    def add(self, origin: Origin, plots: Sequence[Values], absent: Missing = NOT_MEASURED) -> None:
        """One measurement: each area's values, in order. `absent` says why it lacks a trait."""
        if self._origin and self._origin.source != origin.source:
            self.finish()
        if not self._measurements:
            self._origin, self._absent = origin, absent
        for index, values in enumerate(plots):
            self._measurements[index].append(values)

    def finish(self) -> None:
        origin, site = self._origin, self._layout.site
        if origin is None:
            return
        day = origin.taken and dates.day_of(origin.taken, site.timezone)
        for index, plot in enumerate(site.areas):
            entry, measurements = self._layout.entry(origin.source, plot), self._measurements[index]
            fields = traits.as_fields(
                self._traits, medians(self._traits, measurements, self._absent)
            )
            self._file.add(origin.fields | entry.fields | fields | {"details": entry.details})
            if entry.counts:
                self.days.add(
                    None, entry, day, traits.from_fields(self._traits, fields), origin.fields
                )
        self._origin = None
        self._measurements.clear()
