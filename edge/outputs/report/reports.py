"""What the reports of `corn`, `wheat`, `track` and `export` hold."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath

import numpy as np

from edge.core import traits
from edge.core.choices import Crop
from edge.core.site import PLOT_FIELDS
from edge.core.traits import Missing, Trait
from edge.outputs.report import opening, pages, trial_charts, words
from edge.outputs.report.charts import Figure, histogram
from edge.outputs.report.digest import Digest
from edge.outputs.report.pages import Grid, Headline, Report
from edge.outputs.report.results import MAX_ROWS, Results, Table
from edge.outputs.report.trial import TrialSummary
from edge.pipeline.provenance import IN_PLANE
from edge.trial.season import TABLES

LEADING = {
    Crop.corn: (
        "median_height_mm",
        "canopy_height_mm",
        "median_ear_height_mm",
        "median_leaf_count",
    ),
    Crop.wheat: ("ears", "ears_per_m2", "canopy_height_mm", "median_frequency_hz"),
}
CANOPY_COLUMNS = (
    *LEADING[Crop.wheat], "canopy_frequency_hz", "median_damping_ratio", "median_amplitude_px",
    "median_amplitude_mm", "camera_motion_px", "wind_m_s", "lodging_index",
)  # fmt: skip
EAR_COLUMNS = (
    "frequency_hz", "damping_ratio", "amplitude_px", "amplitude_mm", "direction_deg", "height_mm",
    "seen_s",
)  # fmt: skip
ROW_NAMES = {
    "source": "{}", "plot": "{}", "frame": "frame {}", "plant": "#{}", "rank": "leaf {}",
    "ear": "ear {}",
}  # fmt: skip
STANDARD_ERRORS = {
    "frequency_hz": "frequency_error_hz",
    "damping_ratio": "damping_error",
    "median_damping_ratio": "damping_error",
}
# Only a stand follows a plant from one measurement to the next.
OF_A_STAND = ("canopy_growth_mm_day", "median_growth_mm_day")

NO_COUNT = Headline("No count", "could be made")
PLANT_KEY = (
    "A plant has its number at the root, and a leaf its rank at the tip, counted from the lowest. "
    "The large dot is the ear. Grey plants are rooted in no plot."
)
EAR_KEY = "Each counted ear has a box or a trail. A cross is an ear in no plot."


def _where_all_is(name: str, rows: int) -> str:
    cut = f"These are the first {MAX_ROWS} of {rows:,} rows. " if rows > MAX_ROWS else ""
    return f"{cut}{name}.csv holds everything."


@dataclass(frozen=True)
class _Rows:
    """One of the CSV files, which may not have been written, and the traits of it that matter."""

    name: str
    table: Table | None
    things: str  # what its rows are
    shown: Sequence[Trait]

    @staticmethod
    def of(results: Results, name: str, things: str, names: Sequence[str] = ()) -> "_Rows":
        table = results.tables.get(name)
        every = [t for t in (table.traits if table else ()) if t.name not in OF_A_STAND]
        return _Rows(name, table, things, traits.named(every, names) if names else every)

    @property
    def count(self) -> int:
        return self.table.count if self.table else 0

    @property
    def digest(self) -> Digest:
        return self.table.digest if self.table else Digest(())

    def medians(self, *names: str) -> Iterator[Headline]:
        for trait in traits.named(self.shown, names):
            yield from opening.median(trait, self.digest.values(trait.name), self.things)

    def histograms(self, *names: str) -> list[Figure | None]:
        chosen = traits.named(self.shown, names)
        return [histogram(trait, self.digest.values(trait.name), self.things) for trait in chosen]

    def gaps(self, *names: str) -> Iterator[str]:
        chosen = traits.named(self.shown, names) if names else self.shown
        return opening.gaps(self.digest.gaps, chosen, self.count, self.things)

    def grid(self, naming: Sequence[str], *labels: str) -> Grid:
        """The fields that name a row share its first cell, which stays in view."""
        naming = [field for field in naming if field != "source" or len(self.digest.sources) > 1]
        rows = [_for_reading(row, naming) for row in (self.table.first_rows if self.table else ())]
        note = f"{_where_all_is(self.name, self.count)} It gives the reason for each dash."
        return pages.grid(self.name.capitalize(), ("name", *labels), self.shown, rows, note)


def _plot_rows(results: Results, names: Sequence[str] = ()) -> _Rows:
    """There is one for each file and plot, so they are called after whichever there are more of."""
    rows = _Rows.of(results, "plots", "plots", names)
    files = len(rows.digest.sources)
    if files == 1:
        return rows
    return replace(rows, things="files" if files == rows.count else "views of a plot")


def _for_reading(row: Mapping, naming: Sequence[str]) -> dict:
    errors = {name: row[error] for name, error in STANDARD_ERRORS.items() if row.get(error)}
    cells = {**row, "source": PurePath(*PurePath(row["source"]).parts[-2:])}
    names = (ROW_NAMES[field].format(cells[field]) for field in naming if row[field] is not None)
    return {"uncertainty": errors, **row, "name": ", ".join(names) or None}


def _genotype_grid(summary: TrialSummary, leading: Sequence[Trait]) -> Grid:
    shown = [
        row for row in summary.genotypes if row.trait in leading or _is_seasonal(row.trait, summary)
    ]
    rows: dict[str, dict] = {}
    for row in shown:
        cells = rows.setdefault(row.genotype, {"genotype": row.genotype})
        if not isinstance(row.mean, Missing):
            spread = "" if isinstance(row.sd, Missing) else f" ± {row.sd:.{row.trait.decimals}f}"
            cells[row.trait.name] = f"{row.mean:.{row.trait.decimals}f}{spread} ({len(row.values)})"
    columns = list(dict.fromkeys(row.trait for row in shown))
    note = "The mean ± the standard deviation, and the number of plots. genotypes.csv has more."
    return pages.grid("Genotypes", ["genotype"], columns, list(rows.values())[:MAX_ROWS], note)


def _is_seasonal(trait: Trait, summary: TrialSummary) -> bool:
    return any(trait.definition == other.definition for other in TABLES[summary.crop])


def _with_trial(report: Report, summary: TrialSummary, table: Sequence[Trait]) -> Report:
    """Comparisons and curves go before the distributions."""
    leading, season_traits = traits.named(table, LEADING[summary.crop]), TABLES[summary.crop]
    compared = dict.fromkeys(r.trait for r in summary.genotypes if _is_seasonal(r.trait, summary))
    report.figures = {
        "The season": list(trial_charts.season_curves(summary, leading)),
        "Genotypes": list(trial_charts.genotypes_side_by_side(summary, list(compared), leading)),
        "Plots": list(trial_charts.plots_side_by_side(summary, leading)),
        **report.figures,
    }
    rows = trial_charts.season_rows(summary)
    note = "Each estimate has its interval in brackets. season.csv holds everything."
    season = pages.grid("Season", PLOT_FIELDS, season_traits, rows[:MAX_ROWS], note)
    report.grids = [_genotype_grid(summary, leading), season, *report.grids]
    missing = Counter((why, name) for row in rows for name, why in row["missing"].items())
    report.gaps = [*report.gaps, *opening.gaps(missing, season_traits, len(rows), "plots")]
    if summary.seasons:
        report.headlines = [*report.headlines, *_season_headlines(summary)]
        report.checks = [*report.checks, *opening.SEASON_CHECKS]
    return report


def _season_headlines(summary: TrialSummary) -> Iterator[Headline]:
    for trait in TABLES[summary.crop]:
        estimates = [season[trait.name] for season in summary.seasons]
        values = np.array([e.value for e in estimates if not isinstance(e, Missing)])
        yield from opening.median(trait, values, "plots")


def _canopy_checks(plots: _Rows) -> Sequence[str]:
    return opening.CANOPY_CHECKS if len(plots.digest.values("canopy_height_mm")) else ()


def _plane_checks(summary: TrialSummary) -> Sequence[str]:
    days = (day for plot in summary.plots for day in plot.days.values())
    is_flat = any(IN_PLANE in day.made_by["measured_in"] for day in days)
    return opening.ONE_CAMERA_CHECKS if is_flat else ()


def corn_report(results: Results, title: str, pictures: int, summary: TrialSummary) -> Report:
    plots = _plot_rows(results)
    plants, leaves = _Rows.of(results, "plants", "plants"), _Rows.of(results, "leaves", "leaves")
    files, what = len(plots.digest.sources), words.counted(pictures, "picture")
    what += "" if files == pictures else f" from {words.counted(files, 'file')}"
    again = "a plant counts once in each picture" if pictures > 1 else ""
    found = Headline(f"{plants.count:,}", "Plants measured", again)
    if not len(plots.digest.values("plants")):
        found = NO_COUNT
    elif not plants.count:
        has_plots = any(plot.entry.plot for plot in summary.plots)
        found = Headline("No plants", "were found", "in the plots" if has_plots else "")
    report = Report(
        f"Corn: {title}",
        opening.scope(what, plots.digest),
        [
            found,
            *plants.medians("height_mm", "ear_height_mm", "leaf_count"),
            *plots.medians("canopy_height_mm"),
            *leaves.medians("length_mm", "angle_deg"),
        ],
        [*plots.gaps("plants", "canopy_height_mm"), *plants.gaps(), *leaves.gaps()],
        [*_plane_checks(summary), *opening.CORN_CHECKS, *_canopy_checks(plots)],
        {
            "Distributions": [
                *plants.histograms("height_mm", "leaf_count"),
                *leaves.histograms("length_mm", "angle_deg"),
            ]
        },
        PLANT_KEY,
        [
            plots.grid(("source", "plot"), "genotype"),
            plants.grid(("source", "frame", "plant"), "plot"),
            leaves.grid(("source", "frame", "plant", "rank")),
        ],
    )
    return _with_trial(report, summary, plots.shown)


def wheat_report(results: Results, title: str, summary: TrialSummary) -> Report:
    plots = _plot_rows(results, CANOPY_COLUMNS)
    ears, boxes = _Rows.of(results, "ears", "ears", EAR_COLUMNS), _Rows.of(results, "boxes", "")
    files, videos = len(plots.digest.sources), _Rows.of(results, "canopy", "").digest.sources
    photos = files - len(videos) if "counts" in results.tables else 0
    sources, totals = [], []
    checks: list[str] = []
    if photos:
        sources.append(words.counted(photos, "photo"))
        usable = words.counted(len(plots.digest.measured_sources - videos), "photo")
        totals.append(Headline(f"{boxes.count:,}", "Ears counted", f"in {usable}"))
        checks += opening.COUNT_CHECKS
    if files > photos:
        seconds, frames = (
            plots.digest.values(name).sum() * files / plots.count
            for name in ("duration_s", "frames")
        )
        sources.append(
            f"{words.counted(files - photos, 'recording')} ({seconds:,.0f} s, {frames:,.0f} frames)"
        )
        totals.append(Headline(f"{ears.count:,}", "Ears followed", "each counted once"))
        checks += opening.SWAY_CHECKS
    if not len(plots.digest.values("ears")):
        totals = [NO_COUNT]
    report = Report(
        f"Wheat: {title}",
        opening.scope(" and ".join(sources), plots.digest),
        [
            *totals,
            *(each._replace(label="Ears in each") for each in plots.medians("ears") if each.detail),
            *ears.medians("frequency_hz", "damping_ratio", "amplitude_px", "amplitude_mm"),
            *plots.medians("ears_per_m2", "canopy_height_mm", "canopy_frequency_hz", "wind_m_s"),
        ],
        [*ears.gaps(), *plots.gaps(*(n for n in CANOPY_COLUMNS if not n.startswith("median_")))],
        [*checks, *_canopy_checks(plots)],
        {
            "Distributions": [
                *plots.histograms("ears"),
                *ears.histograms("frequency_hz", "damping_ratio", "amplitude_px"),
            ],
            "Sway": results.figures,
        },
        EAR_KEY,
        [plots.grid(("source", "plot"), "genotype"), ears.grid(("source", "ear"), "plot")],
    )
    return _with_trial(report, summary, plots.shown)


def _newest(summary: TrialSummary, shown: Sequence[Trait]) -> Iterator[Headline]:
    """Of the last day on which each trait was measured."""
    for trait in shown:
        ends = [
            (d[-1], v[-1]) for d, v in (plot.series(trait.name) for plot in summary.plots) if len(d)
        ]
        last = max((day for day, _ in ends), default=0)
        for line in opening.median(trait, np.array([v for day, v in ends if day == last]), "plots"):
            when = words.day(date.fromordinal(int(last)), year=False)
            yield line._replace(label=f"{line.label} on {when}")


def season_report(results: Results, summary: TrialSummary, folder: str) -> Report:
    stands = [str(plot.stand) for plot in summary.plots]
    is_corn = summary.crop is Crop.corn
    days = _Rows.of(results, f"{folder}days", "days of a plot", LEADING[summary.crop])
    count = sum(day.measurements for plot in summary.plots for day in plot.days.values())
    what = f"{summary.crop.value.capitalize()} at {words.listed(stands)}"
    checks = opening.CORN_CHECKS[:2] if is_corn else opening.COUNT_CHECKS + opening.SWAY_CHECKS[:1]
    plots = f"of {words.counted(len(summary.plots), 'plot')}; {count:,} plot measurements"
    report = Report(
        f"The season at {words.listed(stands)}",
        opening.scope(what, days.digest),
        [
            Headline(f"{len(days.digest.days):,}", "Days measured", plots),
            *_newest(summary, days.shown),
        ],
        list(days.gaps()),
        [*checks, *_canopy_checks(days)],
        key=PLANT_KEY if is_corn else EAR_KEY,
    )
    return _with_trial(report, summary, days.shown)


def plain_report(results: Results, title: str) -> Report:
    """Every table as it is."""
    grids = [
        pages.grid(
            name.capitalize(), table.labels, (), table.first_rows, _where_all_is(name, table.count)
        )
        for name, table in results.tables.items()
    ]
    return Report(title, grids=grids)
