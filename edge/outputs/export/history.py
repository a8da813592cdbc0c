"""One stand's stored messages over a range of days, with a trial sheet's corrections."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import PurePath

from edge.core import clock, traits
from edge.core.choices import Crop
from edge.core.config import Config
from edge.formats.tables import parse_time
from edge.store.archive import Archive
from edge.store.layout import Body
from edge.trial.days import NOT_MEASURED, Days, medians
from edge.trial.sheet import Entry, Sheet

PLOT_TRAITS = {Crop.corn: traits.CORN_PLOT, Crop.wheat: traits.CANOPY}
MEDIAN_OF = tuple(
    trait for trait in traits.PLANT + traits.GROWTH if trait.name in traits.MEDIAN_OVER_PLANTS
)


@dataclass(frozen=True)
class History:
    config: Config
    archive: Archive
    start: float
    end: float
    sheet: Sheet | None
    _entries: dict[tuple, Entry] = field(default_factory=dict)

    def _entry(self, plot: str | None, genotype: str | None) -> Entry:
        if (key := (plot, genotype)) not in self._entries:
            entry = Entry(plot, genotype)
            if self.sheet:
                found = self.sheet.entry(PurePath(self.config.stand), entry, alone=plot is None)
                entry = Entry(plot or found.plot, found.genotype, found.details)
            self._entries[key] = entry
        return self._entries[key]

    def messages(self, topic: str, before: float = math.inf) -> Iterator[Body]:
        for body in self.archive.between(topic, self.start, min(self.end, before)):
            entry = self._entry(body.get("plot"), body.get("genotype"))
            yield body | entry.fields | {"details": entry.details, "study": self.config.study.name}

    def _corn_plots(self) -> Iterator[Body]:
        first = next(self.messages("corn/canopy"), None)
        # An earlier version stored plants alone.
        plants = self.messages("corn/traits", _time(first).timestamp() if first else math.inf)
        for _, at_once in groupby(plants, itemgetter("time")):
            by_plot = sorted(at_once, key=lambda plant: plant["plot"] or "")
            for _, of_plot in groupby(by_plot, itemgetter("plot")):
                bodies = list(of_plot)
                values = [traits.from_fields(MEDIAN_OF, body) for body in bodies]
                plot = {
                    f"median_{n}": v for n, v in medians(MEDIAN_OF, values, NOT_MEASURED).items()
                }
                plot["plants"] = len(bodies)
                table = tuple(trait for trait in traits.CORN_PLOT if trait.name in plot)
                yield bodies[0] | traits.as_fields(table, plot)
        yield from self.messages("corn/canopy")

    def add_to(self, days: Days, crop: Crop) -> int:
        """Gives how many measurements of plots were left out for their date."""
        config, undated = self.config, 0
        for body in self._corn_plots() if crop is Crop.corn else self.messages("wheat/traits"):
            time = _time(body)
            # A recording may well be that old.
            if config.camera.is_live and not clock.is_set(time.timestamp()):
                undated += 1
                continue
            entry = Entry(body["plot"], body["genotype"], body["details"])
            day = time.astimezone(config.timezone).date()
            days.add(config.stand, entry, day, traits.from_fields(days.traits, body), body)
        return undated


def _time(body: Body) -> datetime:
    return parse_time(body["time"])
