"""A trial's summaries as files: days.csv, season.csv, genotypes.csv and the growth plot."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from edge.core import traits
from edge.core.choices import Crop
from edge.core.site import PLOT_FIELDS
from edge.core.traits import Missing, Trait
from edge.outputs.report.results import Results, reasons_text
from edge.trial import season
from edge.trial.curves import Estimate
from edge.trial.days import MADE_BY, Day, Days, PlotDays
from edge.trial.genotypes import GenotypeTrait, by_genotype
from edge.trial.season import Season

BOUNDS = ("", "_low", "_high")
GENOTYPE_COLUMNS = (
    "genotype", "trait", "n", "mean", "sd", "unit", "first_day", "last_day", "missing",
)  # fmt: skip


@dataclass(frozen=True)
class TrialSummary:
    """All that the files hold, for a report."""

    crop: Crop
    plots: Sequence[PlotDays]
    seasons: Sequence[Season]  # one for each plot, or none when no plot has two days
    genotypes: Sequence[GenotypeTrait]


def _plot_cells(plot: PlotDays) -> dict[str, Any]:
    return {"stand": plot.stand, **plot.entry.fields, "details": plot.entry.details}


def _made_by(days: Collection[Day]) -> dict[str, str]:
    """All that went into a summary, since a change of weights can look like growth."""
    return {
        name: " ".join(sorted({value for day in days for value in day.made_by[name]}))
        for name in MADE_BY
    }


def _write_days(
    results: Results,
    name: str,
    plots: Sequence[PlotDays],
    table: tuple[Trait, ...],
    labels: Sequence[str],
) -> None:
    file = results.table(
        name, (*labels, "day", "measurements"), table, trailing=MADE_BY, details=True
    )
    for plot in plots:
        for when in plot.dates:
            day = plot.days[when]
            cells = {"day": when.isoformat(), "measurements": day.measurements, **_made_by([day])}
            file.add(_plot_cells(plot) | cells | traits.as_fields(table, day.values))


def rounded(trait: Trait, estimate: Estimate) -> list[Any]:
    """Rounding never narrows the interval."""
    scale = 10**trait.decimals
    value, low, high = (scale * float(number) for number in estimate)
    steps = round(value), math.floor(low), math.ceil(high)
    return [step / scale if trait.decimals else step for step in steps]


def _bounds(trait: Trait, estimate: Estimate | Missing) -> Sequence[Any]:
    if isinstance(estimate, Missing):
        return [None] * len(BOUNDS)
    ends = rounded(trait, estimate)
    return [date.fromordinal(end).isoformat() for end in ends] if season.is_date(trait) else ends


def _write_seasons(
    results: Results, name: str, summary: TrialSummary, labels: Sequence[str]
) -> None:
    table = season.TABLES[summary.crop]
    names = [trait.name + bound for trait in table for bound in BOUNDS]
    columns = (*labels, "first_day", "last_day", "days", *names, "height_from", "missing")
    file = results.table(name, columns, trailing=MADE_BY, details=True)
    for plot, estimates in zip(summary.plots, summary.seasons, strict=True):
        cells = [cell for trait in table for cell in _bounds(trait, estimates[trait.name])]
        reasons = {name: e.reason for name, e in estimates.items() if isinstance(e, Missing)}
        file.add(
            _plot_cells(plot)
            | _span(plot.dates)
            | _made_by(plot.days.values())
            | dict(zip(names, cells, strict=True))
            | {
                "days": len(plot.dates),
                "height_from": season.height_trait(summary.crop, plot),
                "missing": reasons_text(reasons),
            }
        )


def _span(days: Sequence[date]) -> dict[str, str | None]:
    first, last = (days[0].isoformat(), days[-1].isoformat()) if days else (None, None)
    return {"first_day": first, "last_day": last}


def _write_genotypes(results: Results, name: str, summary: TrialSummary) -> None:
    file = results.table(name, GENOTYPE_COLUMNS, trailing=MADE_BY)
    days: dict[str | None, list[Day]] = defaultdict(list)
    for plot in summary.plots:
        days[plot.entry.genotype] += plot.days.values()
    made_by = {genotype: _made_by(of_genotype) for genotype, of_genotype in days.items()}
    for row in summary.genotypes:
        trait = row.trait
        # A mean is surer than one plot, so it keeps two more places.
        table = tuple(Trait(name, trait.unit, trait.decimals + 2, "") for name in ("mean", "sd"))
        fields = traits.as_fields(table, {"mean": row.mean, "sd": row.sd})
        labels = {"genotype": row.genotype, "trait": trait.name, "unit": trait.unit}
        labels |= made_by[row.genotype]
        reasons = {"missing": reasons_text(fields["missing"])}
        file.add({**labels, "n": len(row.values), **fields, **_span(row.days), **reasons})


def write_trial(
    results: Results, crop: Crop, days: Days, figure: bool, folder: str = ""
) -> TrialSummary:
    """A stand always gets its days and season. Files get them once a plot has two days."""
    plots = days.finish()
    of_stands = any(plot.stand for plot in plots)
    has_season = of_stands or any(len(plot.dates) > 1 for plot in plots)
    seasons = [season.summarise(crop, plot) for plot in plots] if has_season else []
    genotypes = by_genotype(plots, days.traits, seasons, season.TABLES[crop] if seasons else ())
    summary = TrialSummary(crop, plots, seasons, list(genotypes))
    if results.sheet or summary.genotypes:
        _write_genotypes(results, f"{folder}genotypes", summary)
    if has_season:
        labels = ("stand", *PLOT_FIELDS) if of_stands else PLOT_FIELDS
        _write_days(results, f"{folder}days", plots, days.traits, labels)
        _write_seasons(results, f"{folder}season", summary, labels)
        if undated := sum(plot.days[None].measurements for plot in plots if None in plot.days):
            results.warn(f"days.csv leaves out {undated} rows of plots.csv that have no time")
    if has_season and figure:
        from edge.outputs.report.growth import growth_figure  # matplotlib is slow to import

        results.save_picture(f"{folder}growth.png", growth_figure(crop, plots, days.traits))
    return summary
