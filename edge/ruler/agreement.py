"""Pairs manual measurements with cropstand's, and says how well they agree."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.ruler.manual import Key, Reading, identifier
from edge.ruler.results import read_values

# The corn paper's mean of |measured - true| / true, on its own 20 plants.
PAPER_ERRORS = {"height_mm": 10.6, "ear_height_mm": 6.9, "length_mm": 14.8, "angle_deg": 19.2}
MAX_RATIO = 2.3  # under the 2.54 between inches and centimetres
SUBJECT = ("stand", "source", "date", "plot", "plant")


@dataclass
class Pair:
    trait: str
    key: Key
    place: str
    by_hand: list[float] = field(default_factory=list)
    by_camera: list[float] = field(default_factory=list)
    subjects: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    is_in_results: bool = False

    @property
    def manual(self) -> float:
        return statistics.median(self.by_hand)

    @property
    def measured(self) -> float | None:
        """The median, where a day or a plot has many."""
        return statistics.median(self.by_camera) if self.by_camera and not self.unnamed else None

    @property
    def unnamed(self) -> str | None:
        """What the results have several of for this row, and the sheet does not tell apart."""
        named = dict(self.key)
        # A row for a whole plot stands against the median of its plants and pictures.
        pooled = ("plant", "source") if "plot" in named and "plant" not in named else ()
        several = (name for name, values in self.subjects.items() if len(values) > 1)
        return next((name for name in several if name not in pooled), None)

    @property
    def missing(self) -> str | None:
        if self.unnamed:
            return (
                f"the results have several values of {self.unnamed} for this row; "
                f"add a column {self.unnamed}"
            )
        if self.by_camera:
            return None
        return (
            "cropstand could not measure it" if self.is_in_results else "it is not in the results"
        )


def pair_up(readings: list[Reading], results: Path) -> list[Pair]:
    key_names = {reading.trait: [name for name, _ in reading.key] for reading in readings}
    # A sheet may note a date or a plot that these results know nothing of.
    unknown: dict[str, set[str]] = {}
    for trait, row, _ in read_values(results, set(key_names)):
        unknown[trait] = {
            name for name in unknown.get(trait, key_names[trait]) if not row.get(name)
        }
    pairs: dict[tuple[str, Key], Pair] = {}
    for reading in _without(readings, unknown):
        pair = Pair(reading.trait, reading.key, reading.place)
        pairs.setdefault((reading.trait, reading.key), pair).by_hand.append(reading.value)
    for trait, row, value in read_values(results, set(key_names)):
        names = [name for name in key_names[trait] if name not in unknown[trait]]
        key = tuple((name, identifier(name, row.get(name, ""))) for name in names)
        # A plant or leaf that the stand could not recognise has no id, and so no partner.
        is_nameless = any(name in ("plant", "rank") and not text for name, text in key)
        if not is_nameless and (found := pairs.get((trait, key))):
            for name in filter(row.get, SUBJECT):
                found.subjects[name].add(row[name])
            found.is_in_results = True
            try:
                found.by_camera += [float(value)] if value else []
            except ValueError:
                raise UserError(
                    f"{results}: {value!r} is not a value that cropstand wrote"
                ) from None
    return list(pairs.values())


def _without(readings: list[Reading], unknown: dict[str, set[str]]) -> Iterator[Reading]:
    """With the names that the results lack for each trait taken out of their keys."""
    whole_keys: dict[tuple[str, Key], Key] = {}
    for reading in readings:
        names = unknown.get(reading.trait, set())
        key = tuple(part for part in reading.key if part[0] not in names)
        if whole_keys.setdefault((reading.trait, key), reading.key) != reading.key:
            raise UserError(
                f"{reading.place}: the results have no {min(names)} to tell these rows apart"
            )
        yield replace(reading, key=key)


def by_trait(pairs: list[Pair]) -> dict[str, np.ndarray]:
    """(pairs, 2) of manual and measured values."""
    values = defaultdict(list)
    for pair in pairs:
        if pair.measured is not None:
            values[pair.trait].append((pair.manual, pair.measured))
    if not values:
        if unclear := next((pair for pair in pairs if pair.unnamed), None):
            raise UserError(f"{unclear.place}: {unclear.missing}")
        named = ", ".join(f"{name} {text}" for name, text in pairs[0].key)
        raise UserError(f"{pairs[0].place}: no row has a result; this one is for {named}")
    for trait, both in values.items():
        manual, measured = np.median(both, axis=0)
        if trait.endswith("_mm") and not manual / MAX_RATIO < measured < manual * MAX_RATIO:
            raise UserError(
                f"{trait} is about {manual:.0f} by hand and {measured:.0f} in the results; "
                "check the unit in its column's name"
            )
    return {trait: np.array(both) for trait, both in values.items()}


def errors(trait: str, values: np.ndarray) -> dict[str, float | None]:
    manual, measured = values.T
    misses, varies = measured - manual, len(values) > 2 and np.ptp(values, axis=0).all()
    shares = np.abs(misses[manual > 0]) / manual[manual > 0]
    return {
        "pairs": len(values),
        "error_percent": round(100 * shares.mean(), 1) if len(shares) else None,
        "paper_error_percent": PAPER_ERRORS.get(trait.removeprefix("paper_")),
        "mean_absolute_error": round(np.abs(misses).mean(), 2),
        "bias": round(misses.mean(), 2),
        "rmse": round(np.sqrt((misses**2).mean()), 2),
        "r2": round(np.corrcoef(manual, measured)[0, 1] ** 2, 3) if varies else None,
    }
