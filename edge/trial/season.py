"""A plot's season, from its days."""

from edge.core import traits
from edge.core.choices import Crop
from edge.core.traits import Missing, Trait
from edge.trial import curves
from edge.trial.curves import Estimate
from edge.trial.days import PlotDays

LONGEST_SEASON_DAYS = 366
# From the best down. Wheat's median height is of its ears, and needs the camera's own.
HEIGHTS = {
    Crop.corn: ("median_height_mm", "canopy_height_mm"),
    Crop.wheat: ("canopy_height_mm", "median_height_mm"),
}
TABLES = {Crop.corn: traits.CORN_SEASON, Crop.wheat: traits.WHEAT_SEASON}

Season = dict[str, Estimate | Missing]


def is_date(trait: Trait) -> bool:
    return trait.unit == "date"


def height_trait(crop: Crop, plot: PlotDays) -> str:
    """The first that was measured on at least half as many days as any."""
    counts = {name: len(plot.series(name)[0]) for name in HEIGHTS[crop]}
    return next(name for name, count in counts.items() if 2 * count >= max(counts.values()))


def summarise(crop: Crop, plot: PlotDays) -> Season:
    dates = plot.dates
    if dates and (dates[-1] - dates[0]).days > LONGEST_SEASON_DAYS:
        several = Missing("the days span more than one season")
        return {trait.name: several for trait in TABLES[crop]}
    heights = plot.series(height_trait(crop, plot))
    fastest = curves.fastest_growth(*heights)
    rate, day = (fastest, fastest) if isinstance(fastest, Missing) else fastest
    season: Season = {
        "final_height_mm": curves.final_height(*heights),
        "fastest_growth_mm_day": rate,
        "fastest_growth_date": day,
    }
    if crop is Crop.wheat:
        return season | {"half_heading_date": curves.half_heading(*plot.series("ears"))}
    return season | {
        "leaves_per_day": curves.leaf_rate(*plot.series("median_leaf_count")),
        "half_tasselling_date": curves.half_tasselling(*plot.series("tasselled_share")),
    }
