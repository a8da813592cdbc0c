"""One value a day for each plot and trait: the median, which a gust or a passer-by cannot move."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from edge.core import traits
from edge.core.traits import Missing, Trait, Values
from edge.trial.sheet import Entry

NOT_MEASURED = Missing("not measured")
# Two describe the recording, and axes at 1° and 179° have no plain median or mean.
NOT_SUMMARISED = ("frames", "duration_s", "direction_deg")
MADE_BY = ("version", "weights", "measured_in")


def medians(table: Iterable[Trait], measurements: Sequence[Values], if_none: Missing) -> Values:
    """A measurement may lack a trait, as a photo lacks those of a video."""
    return {
        trait.name: traits.quantile(
            [values[trait.name] for values in measurements if trait.name in values], 0.5, if_none
        )
        for trait in table
    }


@dataclass
class Day:
    measurements: int = 0
    values: Values = field(default_factory=dict)
    made_by: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass
class PlotDays:
    stand: str | None
    entry: Entry  # with only those of the sheet's cells that all its rows agree on
    days: dict[date | None, Day] = field(default_factory=lambda: defaultdict(Day))

    @property
    def dates(self) -> list[date]:
        return sorted(filter(None, self.days))

    def series(self, trait: str) -> tuple[np.ndarray, np.ndarray]:
        """The days that have a value, as ordinals, and those values."""
        pairs = [
            (day.toordinal(), value)
            for day in self.dates
            if (value := traits.number(self.days[day].values.get(trait, NOT_MEASURED))) is not None
        ]
        days, values = np.array(pairs, float).reshape(-1, 2).T
        return days, values


class Days:
    def __init__(self, table: Iterable[Trait], in_order: bool) -> None:
        """When a stand's days come in order, only one day's measurements are held at a time."""
        self.traits = tuple(trait for trait in table if trait.name not in NOT_SUMMARISED)
        self._in_order = in_order
        self._plots: dict[tuple, PlotDays] = {}
        self._waiting: dict[date | None, dict[tuple, list[Values]]] = {}

    def add(
        self, stand: str | None, entry: Entry, day: date | None, values: Values, made_by: dict
    ) -> None:
        if self._in_order and day not in self._waiting:
            self._settle()
        key = (stand, *entry.identity)
        plot = self._plots.setdefault(key, PlotDays(stand, entry))
        if plot.entry.details != entry.details:
            agreed = dict(plot.entry.details.items() & entry.details.items())
            plot.entry = replace(plot.entry, details=agreed)
        self._waiting.setdefault(day, defaultdict(list))[key].append(values)
        for name in MADE_BY:
            plot.days[day].made_by[name].update(filter(None, [made_by.get(name)]))

    def _settle(self) -> None:
        for day, plots in self._waiting.items():
            for key, measurements in plots.items():
                settled = self._plots[key].days[day]
                settled.measurements = len(measurements)
                settled.values = medians(self.traits, measurements, NOT_MEASURED)
        self._waiting = {}

    def finish(self) -> list[PlotDays]:
        # Where a plot was visited once, a photo that has lost its date is of that visit too.
        for key, undated in list(self._waiting.get(None, {}).items()):
            if len(dates := self._plots[key].dates) == 1:
                self._waiting[dates[0]][key] += undated
                del self._waiting[None][key], self._plots[key].days[None]
        self._settle()
        return list(self._plots.values())
