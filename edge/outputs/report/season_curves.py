"""A sample of a store's season, as one chart for each trait."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial

from edge.core import traits
from edge.core.choices import Crop
from edge.core.site import Plot
from edge.core.traits import Trait
from edge.outputs.report import words
from edge.outputs.report.axes import time_axis, value_axis
from edge.outputs.report.colours import style_of
from edge.outputs.report.curves import Curve, CurveChart, Point, broken_at_gaps, curve_chart
from edge.store.archive import Body

SEASON_POINTS = 180  # two pixels each on a phone
WHOLE_VIEW = "Whole view"


@dataclass(frozen=True)
class Level:
    """What one curve follows, and where its history is."""

    name: str
    topic: str
    traits: tuple[Trait, ...]


LEVELS = {
    Crop.corn: (
        Level("plot", "corn/canopy", traits.CORN_PLOT),
        Level("plant", "corn/traits", traits.PLANT + traits.GROWTH),
    ),
    Crop.wheat: (Level("plot", "wheat/traits", traits.CANOPY),),
}


def time_of(body: Body) -> float:
    return datetime.fromisoformat(body["time"].replace("Z", "+00:00")).timestamp()


def plot_name(plot: str | None, genotype: str | None) -> str:
    return f"{plot or WHOLE_VIEW} ({genotype})" if genotype else plot or WHOLE_VIEW


def season_chart(
    bodies: Sequence[Body], trait: Trait, plots: Sequence[Plot], zone: tzinfo | None
) -> CurveChart | None:
    """Plants take their plot's colour. Plots that are no longer configured come last."""
    genotypes = {body["plot"]: body["genotype"] for body in bodies}
    configured = {plot.name: plot.genotype for plot in plots}
    order = [*configured, *(name for name in genotypes if name not in configured)]
    points: dict[tuple[int, int], list[Point]] = defaultdict(list)
    for body in bodies:
        # A plant with no number cannot be told from its neighbours next time.
        if body.get(trait.name) is not None and (plant := body.get("plant", 0)) is not None:
            points[order.index(body["plot"]), plant].append((time_of(body), body[trait.name]))
    curves = []
    for place, plant in sorted(points):
        plot = order[place]
        name, style = plot_name(plot, genotypes[plot]), style_of(place)
        if plant and plot is None:
            name, style = f"Plant {plant}", style_of(plant - 1)
        elif plant:
            name = f"{name}, plant {plant}"
        curves.append(Curve(name, style, broken_at_gaps(points[place, plant])))
    y_axis = partial(value_axis, title=words.heading(trait), decimals=trait.decimals)
    return curve_chart(curves, partial(time_axis, zone=zone), y_axis)


def why_empty(bodies: Sequence[Body], trait: Trait) -> list[str]:
    """The reasons for the points that a trait's chart lacks, commonest first."""
    counts = Counter(body["missing"].get(trait.name) for body in bodies)
    return [
        f"Empty in {max(count / len(bodies), 0.01):.0%} of the measurements: {reason}."
        for reason, count in counts.most_common()
        if reason
    ]
