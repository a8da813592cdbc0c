"""A measured plant as plain data, the same in files and in messages."""

from typing import Any

import numpy as np

from edge.core import polylines, traits
from edge.core.site import plot_fields
from edge.core.traits import Missing, Trait, Values
from edge.corn.depth.skeleton import Curve
from edge.corn.detecting.organs import Organ
from edge.corn.measuring.burst import MeasuredPlant

CURVE_POINTS = 24

Record = dict[str, Any]


def _fields(table: tuple[Trait, ...], values: Values, uncertainty: dict[str, float]) -> Record:
    rounded = {
        t.name: round(uncertainty[t.name], t.decimals or None)
        for t in table
        if t.name in uncertainty
    }
    return traits.as_fields(table, values) | {"uncertainty": rounded}


def _curve(organ: Organ, curve: Curve) -> Record:
    def thinned(line: np.ndarray) -> list[list[float]]:
        along = polylines.arc_lengths(line)
        places = np.interp(np.linspace(0, len(line) - 1, CURVE_POINTS), np.arange(len(line)), along)
        return polylines.points_at(line, places).round(1).tolist()

    return {"px": thinned(organ.px), "mm": None if isinstance(curve, Missing) else thinned(curve)}


def plant_record(measured: MeasuredPlant, curves: bool) -> Record:
    plant = measured.plant
    record: Record = plot_fields(plant.plot) | _fields(
        traits.PLANT, plant.traits, measured.uncertainty
    )
    leaves = zip(plant.leaf_traits, measured.leaf_uncertainties, strict=True)
    record["leaves"] = [
        {"rank": rank, **_fields(traits.LEAF, *leaf)} for rank, leaf in enumerate(leaves, 1)
    ]
    if curves:
        ear_px = plant.outline.ear_px
        record["stem"] = _curve(plant.outline.stem, plant.skeleton.stem_mm)
        record["ear_px"] = None if ear_px is None else ear_px.round(1).tolist()
        for leaf, organ, midrib in zip(
            record["leaves"], plant.outline.leaves, plant.skeleton.leaves_mm, strict=True
        ):
            leaf |= _curve(organ, midrib)
    return record
