"""The newest measurement, from the running stand or from its store, as the page's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.core import traits
from edge.core.choices import Crop
from edge.core.site import Plot
from edge.core.traits import Trait
from edge.outputs.report import words
from edge.outputs.report.colours import style_of
from edge.outputs.report.season_curves import LEVELS, WHOLE_VIEW, time_of
from edge.outputs.report.stored import THINGS, stored_at
from edge.store.archive import Archive, Body

COUNTED = {crop: f"{thing}s" for crop, thing in THINGS.items()}
PLOT_COLUMNS = {
    Crop.corn: (
        "plants", "canopy_height_mm", "canopy_growth_mm_day", "median_height_mm",
        "median_ear_height_mm", "median_leaf_count",
    ),
    Crop.wheat: (
        "ears", "median_frequency_hz", "canopy_height_mm", "canopy_frequency_hz",
        "median_damping_ratio", "median_amplitude_px", "ears_per_m2", "wind_m_s", "lodging_index",
    ),
}  # fmt: skip
PLANT_COLUMNS = (
    "height_mm", "leaf_count", "ear_height_mm", "growth_mm_day", "lean_deg", "distance_mm",
)  # fmt: skip
LEAF_COLUMNS = ("length_mm", "angle_deg", "collar_height_mm", "azimuth_deg")


@dataclass(frozen=True)
class Latest:
    time: float
    plots: list[Body]
    plants: list[Body]  # with their curves, unless the store has let those go
    spectra: dict[str, Any] | None = None

    @property
    def skeletons(self) -> list[Body]:
        return [plant for plant in self.plants if "stem" in plant]


def stored_latest(archive: Archive, crop: Crop) -> Latest | None:
    newest = [body for level in LEVELS[crop] for body in archive.newest(level.topic, 1)]
    if not newest:
        return None
    time = max(map(time_of, newest))
    plants = stored_at(archive, "corn/skeleton", time) or stored_at(archive, "corn/traits", time)
    return Latest(time, stored_at(archive, LEVELS[crop][0].topic, time), plants)


def empty_plots(latest: Latest, crop: Crop) -> list[str]:
    return [plot["plot"] or WHOLE_VIEW for plot in latest.plots if plot[COUNTED[crop]] == 0]


def _table(
    key: str, table: Sequence[Trait], names: Sequence[str], rows: list[tuple[Body, Body]]
) -> dict[str, Any]:
    """Each row is its heading and its values."""
    columns = traits.named(table, names)
    return {
        "key": key,
        "columns": [{"heading": words.heading(t), "definition": t.definition} for t in columns],
        "rows": [head | {"cells": [words.cell(t, body) for t in columns]} for head, body in rows],
        "reasons": words.reasons(columns, (body for _, body in rows)),
    }


def as_tables(latest: Latest, crop: Crop, plots: Sequence[Plot]) -> dict[str, Any]:
    colours = {plot.name: style_of(index).colour for index, plot in enumerate(plots)}

    def head(name: str, detail: str | None, body: Body) -> Body:
        return {
            "name": name,
            "detail": detail,
            "colour": colours.get(body["plot"]),
            "empty": body.get(COUNTED[crop]) == 0,
        }

    plot_rows = [(head(b["plot"] or WHOLE_VIEW, b["genotype"], b), b) for b in latest.plots]
    plant_rows, plants = [], []
    for place, body in enumerate(latest.plants, 1):
        label = body["plant"] or place
        plant_rows.append((head(f"#{label}", body["plot"], body), body))
        leaves = [({"name": str(leaf["rank"])}, leaf) for leaf in reversed(body["leaves"])]
        organs = [body["stem"], *body["leaves"]] if "stem" in body else []
        px = np.array([point for organ in organs for point in organ["px"]])
        plants.append(
            {
                "number": label,
                "plot": body["plot"],
                "leaves": _table("Leaf", traits.LEAF, LEAF_COLUMNS, leaves),
                "px": [px.min(0).tolist(), px.max(0).tolist()] if organs else [],
                "mm": [[list(map(round, p)) for p in organ["mm"] or []] for organ in organs],
            }
        )
    return {
        "time": latest.time,
        "plots": _table("Plot", LEVELS[crop][0].traits, PLOT_COLUMNS[crop], plot_rows),
        "plant_table": _table("Plant", traits.PLANT + traits.GROWTH, PLANT_COLUMNS, plant_rows),
        "plants": plants,
        "spectra": latest.spectra,
    }
