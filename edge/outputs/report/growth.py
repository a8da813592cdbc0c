"""The growth plot: a line for each plot, in its genotype's colour."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from edge.core.choices import Crop
from edge.core.traits import Trait
from edge.outputs.report.colours import style_of
from edge.outputs.report.figures import as_picture
from edge.outputs.report.words import heading
from edge.trial.days import PlotDays
from edge.trial.season import height_trait

COUNTS = {Crop.corn: "median_leaf_count", Crop.wheat: "ears"}
MOST_IN_LEGEND = 20


def _name(plot: PlotDays) -> str:
    name = plot.entry.genotype or plot.entry.plot or plot.stand or "all pictures"
    return name.replace("$", r"\$")  # or it would be read as mathematics


def growth_figure(crop: Crop, plots: Sequence[PlotDays], table: Sequence[Trait]) -> np.ndarray:
    shown = {height_trait(crop, plot) for plot in plots} | {COUNTS[crop]}
    counted = [trait for trait in table if trait.name == COUNTS[crop]]
    measured = [
        t for t in table if t.name in shown and any(len(p.series(t.name)[0]) for p in plots)
    ]
    panels = measured or counted
    figure = Figure(figsize=(10, 1 + 3 * len(panels)), layout="constrained")
    names = {name: index for index, name in enumerate(dict.fromkeys(map(_name, plots)))}
    lines = {}
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, trait in zip(grid, panels, strict=True):
        for plot in plots:
            days, values = plot.series(trait.name)
            dates = np.array([date.fromordinal(int(day)) for day in days], "datetime64[D]")
            colour, dash = style_of(names[_name(plot)])
            (lines[_name(plot)],) = axes.plot(dates, values, ".-", color=colour, linewidth=1)
            if dash != "none":
                lines[_name(plot)].set_dashes(list(map(int, dash.split())))
        axes.set_ylabel(heading(trait))
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.grid(alpha=0.3)
    if len(names) <= MOST_IN_LEGEND:
        figure.legend([lines[name] for name in names], list(names), loc="outside right upper")
    return as_picture(figure)
