"""A trial's charts: genotypes or plots side by side, and the curves of their days."""

from collections.abc import Iterator, Sequence
from datetime import date, timezone
from functools import partial

from edge.core.clock import DAY_S
from edge.core.traits import Missing, Trait, number
from edge.outputs.report import words
from edge.outputs.report.axes import time_axis, value_axis
from edge.outputs.report.charts import Figure, Strip, comparison
from edge.outputs.report.colours import Style, style_of
from edge.outputs.report.curves import Curve, broken_at_gaps, curve_chart
from edge.outputs.report.season_curves import WHOLE_VIEW, plot_name
from edge.outputs.report.trial import TrialSummary, rounded
from edge.trial.days import PlotDays
from edge.trial.season import TABLES

MAX_CURVES = 128  # four stands of 32 plots; more would be a smear, and a heavy file
EPOCH = date(1970, 1, 1).toordinal()


def _place(plot: PlotDays, summary: TrialSummary) -> str:
    stand = plot.stand if summary.plots[0].stand != summary.plots[-1].stand else None
    return ", ".join(filter(None, (stand, plot.entry.plot))) or WHOLE_VIEW


def _styled(summary: TrialSummary) -> Iterator[tuple[PlotDays, str, Style]]:
    """Replicates share their genotype's colour and name. Otherwise a plot keeps its own."""
    genotypes = list(filter(None, (plot.entry.genotype for plot in summary.plots)))
    places = {name: index for index, name in enumerate(dict.fromkeys(genotypes))}
    shared = places if len(places) < len(genotypes) else {}
    for index, plot in enumerate(summary.plots):
        if (genotype := plot.entry.genotype) and shared:
            yield plot, genotype, style_of(shared[genotype])
        else:
            name = plot_name(_place(plot, summary), genotype)
            yield plot, name, style_of(len(shared) + index)


def genotypes_side_by_side(
    summary: TrialSummary, over_season: Sequence[Trait], shown: Sequence[Trait]
) -> Iterator[Figure | None]:
    styles = {plot.entry.genotype: style for plot, _, style in _styled(summary)}
    for trait in (*over_season, *shown):
        strips = [
            Strip(row.genotype, styles[row.genotype].colour, row.values, row.mean, number(row.sd))
            for row in summary.genotypes
            if row.trait == trait and not isinstance(row.mean, Missing)
        ]
        when = ", on its last day" if summary.seasons and trait in shown else ""
        caption = f"A dot is a plot{when}. The bar is the mean ± the standard deviation."
        yield comparison(trait, strips, caption)


def plots_side_by_side(summary: TrialSummary, shown: Sequence[Trait]) -> Iterator[Figure | None]:
    """For plots with one visit and no genotypes to compare."""
    if len({row.genotype for row in summary.genotypes}) > 1 or summary.seasons:
        return
    for trait in shown:
        strips = [
            Strip(_place(plot, summary), style.colour, [value], value)
            for plot, _, style in _styled(summary)
            for day in plot.days.values()
            if (value := number(day.values[trait.name])) is not None
        ]
        yield comparison(trait, strips, "Each plot's median over its pictures.")


def season_curves(summary: TrialSummary, shown: Sequence[Trait]) -> Iterator[Figure]:
    plots = list(_styled(summary))[:MAX_CURVES] if summary.seasons else []
    caption = "A line for each plot, through the median of each day."
    if len(summary.plots) > MAX_CURVES:
        caption += f" These are the first {MAX_CURVES} of {len(summary.plots)} plots."
    for trait in shown:
        curves = []
        for plot, name, style in plots:
            days, values = plot.series(trait.name)
            points = list(zip(((days - EPOCH) * DAY_S).tolist(), values.tolist(), strict=True))
            curves.append(Curve(name, style, broken_at_gaps(points)))
        y_axis = partial(value_axis, title=words.heading(trait), decimals=trait.decimals)
        if chart := curve_chart(curves, partial(time_axis, zone=timezone.utc, days=True), y_axis):
            yield Figure(caption, chart)


def season_rows(summary: TrialSummary) -> list[dict]:
    """Each estimate as text, with its interval."""
    rows = []
    for plot, season in zip(summary.plots, summary.seasons, strict=False):
        row: dict = {"plot": _place(plot, summary), "genotype": plot.entry.genotype, "missing": {}}
        for trait in TABLES[summary.crop]:
            if isinstance(estimate := season[trait.name], Missing):
                row[trait.name], row["missing"][trait.name] = None, estimate.reason
            else:
                row[trait.name] = "{} ({} to {})".format(
                    *(words.figure(trait, v) for v in rounded(trait, estimate))
                )
        rows.append(row)
    return rows
