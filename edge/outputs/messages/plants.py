"""A measured plant as plain data, the same in files and in messages."""

from typing import Any

import numpy as np

from edge.core import traits
from edge.core.site import plot_fields
from edge.core.traits import Missing, Trait, Values
from edge.corn.measuring.burst import MeasuredPlant
from edge.corn.plants import Plant

CURVE_POINTS = 24

Record = dict[str, Any]


def _fields(table: tuple[Trait, ...], values: Values, uncertainty: dict[str, float]) -> Record:
    known = (trait for trait in table if trait.name in uncertainty)
    rounded = {t.name: round(uncertainty[t.name], t.decimals or None) for t in known}
    return traits.as_fields(table, values) | {"uncertainty": rounded}


def _thinned(lines: np.ndarray) -> list[list[list[float]]]:
    """Each line at evenly spaced indices, so that pixels and millimetres still pair up."""
    places = np.linspace(0, lines.shape[1] - 1, CURVE_POINTS)[:, None]
    return ((1 - np.abs(places - np.arange(lines.shape[1]))).clip(0) @ lines).round(1).tolist()


def _curves(plant: Plant) -> list[Record]:
    """The stem's, and then each leaf's."""
    px, stem = _thinned(plant.outline.lines_px), plant.skeleton.stem_mm
    if isinstance(stem, Missing):
        return [{"px": line, "mm": None} for line in px]
    mm = _thinned(np.array([stem, *plant.skeleton.leaves_mm]))
    return [{"px": flat, "mm": deep} for flat, deep in zip(px, mm, strict=True)]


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
        record["stem"], *midribs = _curves(plant)
        record["ear_px"] = None if ear_px is None else ear_px.round(1).tolist()
        for leaf, midrib in zip(record["leaves"], midribs, strict=True):
            leaf |= midrib
    return record
