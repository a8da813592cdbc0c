"""Stored messages as one record for each value."""

from collections.abc import Iterator
from typing import Any

from edge.core import traits
from edge.core.traits import Trait
from edge.outputs.export.history import History
from edge.pipeline.provenance import PROVENANCE_FIELDS
from edge.store.layout import Body

LABELS = (
    "stand", "time", "clock_synchronised", "plot", "genotype", "plant", "leaf", "rank", "ear",
)  # fmt: skip
ORIGIN = ("picture", *PROVENANCE_FIELDS)
COLUMNS = (
    "study",
    *LABELS,
    "level",
    "trait",
    "value",
    "unit",
    "uncertainty",
    "missing",
    "ontology",
    *ORIGIN,
)

Observation = dict[str, Any]


def _of(level: str, table: tuple[Trait, ...], message: Body, part: Body) -> Iterator[Observation]:
    labels = {
        name: part.get(name, message.get(name)) for name in ("study", *LABELS, *ORIGIN, "details")
    }
    for trait in table:
        # A message from an earlier version may lack a newer trait.
        if trait.name in part:
            yield labels | {
                "level": level,
                "trait": trait.name,
                "value": part[trait.name],
                "unit": trait.unit,
                "uncertainty": part.get("uncertainty", {}).get(trait.name),
                "missing": part["missing"].get(trait.name),
                "ontology": trait.ontology,
            }


def observations(stand: History, ears: bool) -> Iterator[Observation]:
    for plant in stand.messages("corn/traits"):
        yield from _of("plant", traits.PLANT + traits.GROWTH, plant, plant)
        for leaf in plant["leaves"]:
            yield from _of("leaf", traits.LEAF, plant, leaf)
    for canopy in stand.messages("corn/canopy"):
        yield from _of("canopy", traits.CORN_PLOT, canopy, canopy)
    for canopy in stand.messages("wheat/traits"):
        yield from _of("canopy", traits.CANOPY, canopy, canopy)
    for window in stand.messages("wheat/trajectories") if ears else ():
        for ear in window["ears"]:
            yield from _of("ear", traits.EAR, window, ear)
