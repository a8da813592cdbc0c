"""Each genotype's traits. Its plots are the replicates, however many frames each of them has."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from edge.core import traits
from edge.core.traits import Missing, Trait, Value
from edge.trial.days import PlotDays
from edge.trial.season import Season, is_date

ONE_PLOT = Missing("one plot has no spread")


@dataclass(frozen=True)
class GenotypeTrait:
    genotype: str
    trait: Trait
    values: tuple[float, ...]  # one for each plot that has it
    mean: Value
    sd: Value
    days: tuple[date, ...] = ()  # on which those plots were measured


def _of(genotype: str, trait: Trait, plots: Sequence[tuple[Value, date | None]]) -> GenotypeTrait:
    known = [(value, day) for value, day in plots if not isinstance(value, Missing)]
    numbers = tuple(float(value) for value, _ in known)
    if not numbers:
        reason = traits.quantile([value for value, _ in plots], 0.5, ONE_PLOT)
        return GenotypeTrait(genotype, trait, (), reason, reason)
    sd = statistics.stdev(numbers) if len(numbers) > 1 else ONE_PLOT
    days = tuple(sorted(day for _, day in known if day))
    return GenotypeTrait(genotype, trait, numbers, statistics.fmean(numbers), sd, days)


def _last_day(plot: PlotDays) -> date | None:
    """The last on which anything was measured, since one foggy photo is no visit."""
    for day in reversed(plot.dates):
        if any(not isinstance(value, Missing) for value in plot.days[day].values.values()):
            return day
    return None if None in plot.days else plot.dates[-1]


def _over_season(trait: Trait, seasons: Sequence[Season]) -> tuple[Trait, list[Value]]:
    estimates = [season[trait.name] for season in seasons]
    values = [e if isinstance(e, Missing) else e.value for e in estimates]
    if not is_date(trait):
        return trait, values
    first = min((value for value in values if not isinstance(value, Missing)), default=1)
    eve = date.fromordinal(int(first)).replace(month=1, day=1).toordinal() - 1
    counted = replace(trait, name=trait.name.replace("_date", "_day"), unit="day of the year")
    return counted, [traits.derive(lambda day: day - eve, value) for value in values]


def by_genotype(
    plots: Sequence[PlotDays],
    table: Sequence[Trait],
    seasons: Sequence[Season],
    season_table: Sequence[Trait],
) -> Iterator[GenotypeTrait]:
    """Of the season, and of each plot's last day: a mean over a growing crop would say nothing."""
    columns: dict[Trait, list[tuple[Value, date | None]]] = {}
    for trait in season_table:
        trait, values = _over_season(trait, seasons)
        columns[trait] = [(value, None) for value in values]
    last = [(plot.days[day].values, day) for plot in plots for day in [_last_day(plot)]]
    columns |= {trait: [(values[trait.name], day) for values, day in last] for trait in table}
    places = defaultdict(list)
    for index, plot in enumerate(plots):
        if plot.entry.genotype:
            places[plot.entry.genotype].append(index)
    measured = {
        trait: column
        for trait, column in columns.items()
        if any(not isinstance(value, Missing) for value, _ in column)
    }
    for genotype, indices in sorted(places.items()):
        for trait, column in measured.items():
            yield _of(genotype, trait, [column[index] for index in indices])
