"""Pairs manual measurements with cropstand's, and says how well they agree."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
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

    @property
    def manual(self) -> float:
        return statistics.median(self.by_hand)

    @property
    def measured(self) -> float | None:
        """The median, where a day or a plot has many."""
        return statistics.median(self.by_camera) if self.by_camera else None

    @property
    def missing(self) -> str | None:
        if self.by_camera:
            return None
        return "cropstand could not measure it" if self.subjects else "it is not in the results"


def _check(pair: Pair) -> None:
    named = dict(pair.key)
    for name, values in pair.subjects.items():
        # A row for a whole plot stands against the median of its plants and pictures.
        of_plot = "plot" in named and "plant" not in named and name in ("plant", "source")
        if len(values) > 1 and not of_plot:
            raise UserError(
                f"{pair.place}: the results have several values of {name} for this row; "
                f"add a column {name}"
            )


def pair_up(readings: list[Reading], results: Path) -> list[Pair]:
    pairs: dict[tuple[str, Key], Pair] = {}
    for own in readings:
        pair = pairs.setdefault((own.trait, own.key), Pair(own.trait, own.key, own.place))
        pair.by_hand.append(own.value)
    key_names = {own.trait: [name for name, _ in own.key] for own in readings}
    for trait, row, value in read_values(results, set(key_names)):
        # A sheet may note a date or a plot that these results know nothing of.
        usable = [name for name in key_names[trait] if row.get(name)]
        if len(usable) < len(key_names[trait]):
            return pair_up(_without(readings, set(key_names[trait]) - set(usable)), results)
        key = tuple((name, identifier(name, row[name])) for name in usable)
        if found := pairs.get((trait, key)):
            for name in SUBJECT:
                found.subjects[name].add(row.get(name, ""))
            try:
                found.by_camera += [float(value)] if value else []
            except ValueError:
                raise UserError(
                    f"{results}: {value!r} is not a value that cropstand wrote"
                ) from None
    for pair in pairs.values():
        _check(pair)
    return list(pairs.values())


def _without(readings: list[Reading], names: set[str]) -> list[Reading]:
    shortened, whole = [], {}  # type: ignore[var-annotated]
    for own in readings:
        key = tuple(part for part in own.key if part[0] not in names)
        if whole.setdefault((own.trait, key), own.key) != own.key:
            raise UserError(
                f"{own.place}: the results have no {min(names)} to tell these rows apart"
            )
        shortened.append(Reading(own.place, own.trait, key, own.value))
    return shortened


def by_trait(pairs: list[Pair]) -> dict[str, np.ndarray]:
    """(pairs, 2) of manual and measured values."""
    values = defaultdict(list)
    for pair in pairs:
        if pair.measured is not None:
            values[pair.trait].append((pair.manual, pair.measured))
    if not values:
        named = ", ".join(f"{name} {text}" for name, text in pairs[0].key)
        raise UserError(f"{pairs[0].place}: no row has a result; this one is for {named}")
    for trait, own in values.items():
        manual, measured = np.median(own, axis=0)
        if trait.endswith("_mm") and not manual / MAX_RATIO < measured < manual * MAX_RATIO:
            raise UserError(
                f"{trait} is about {manual:.0f} by hand and {measured:.0f} in the results; "
                "check the unit in its column's name"
            )
    return {trait: np.array(own) for trait, own in values.items()}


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
