"""plots.csv: one row for each source and plot, however many frames the source has."""

from collections import defaultdict
from collections.abc import Sequence

from edge.core import traits
from edge.core.site import PLOT_FIELDS, Plot, plot_fields
from edge.core.traits import Missing, Trait, Values
from edge.outputs.report.results import Results


def medians(table: Sequence[Trait], measurements: Sequence[Values], if_none: Missing) -> Values:
    return {
        trait.name: traits.quantile([values[trait.name] for values in measurements], 0.5, if_none)
        for trait in table
    }


class PlotTable:
    """Holds one source at a time, and writes its rows when the next begins."""

    def __init__(
        self, results: Results, table: tuple[Trait, ...], areas: Sequence[Plot | None]
    ) -> None:
        self._traits, self._areas = table, areas
        self._file = results.table("plots", ("source", *PLOT_FIELDS), table)
        self._source: str | None = None
        self._measurements: dict[int, list[Values]] = defaultdict(list)
        self._fault = Missing("not measured")

    def add(self, source: str, plots: Sequence[Values]) -> None:
        """One measurement: the values of each area, in order."""
        self._turn_to(source)
        for index, values in enumerate(plots):
            self._measurements[index].append(values)

    def reject(self, source: str, reason: str) -> None:
        self._turn_to(source)
        self._fault = Missing(reason)

    def finish(self) -> None:
        self._turn_to(None)

    def _turn_to(self, source: str | None) -> None:
        if self._source not in (None, source):
            for index, plot in enumerate(self._areas):
                values = medians(self._traits, self._measurements.pop(index, []), self._fault)
                fields = traits.as_fields(self._traits, values)
                self._file.add({"source": self._source, **plot_fields(plot), **fields})
        self._source = source
