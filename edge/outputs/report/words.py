"""Traits, counts and reasons as people read them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from edge.core.traits import Missing, Trait
from edge.trial.season import is_date

IN_FULL = {
    "P10 ": "10th percentile of ",
    "P90 ": "90th percentile of ",
    "Paper ": "Straight-segment ",
    "Leaves per day": "Leaf appearance",
    "Seen": "Seen for",
    "Length": "Leaf length",
    "Angle": "Leaf angle",
    "Ears per m2": "Ear density",
}
MAX_NAMED, MAX_TALLIED = 4, 8


def label(trait: Trait) -> str:
    text = trait.label
    for short, full in IN_FULL.items():
        text = text.replace(short, full)
    return text


def heading(trait: Trait) -> str:
    return f"{label(trait)} ({trait.unit})" if trait.unit and not is_date(trait) else label(trait)


def day(when: date, year: bool = True) -> str:
    return f"{when.day} {when:%b}" + (f" {when.year}" if year else "")


def figure(trait: Trait, value: float) -> str:
    if is_date(trait):
        return day(date.fromordinal(round(value)), year=False)
    return f"{value:.{trait.decimals}f}"


def amount(trait: Trait, value: float) -> str:
    unit = "" if is_date(trait) else trait.unit.removeprefix("1")
    return figure(trait, value) + (f" {unit}" if unit[:1].isalpha() else unit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """A long list is cut short."""
    *first, last = dict.fromkeys(names)
    if len(first) > MAX_NAMED:
        first, last = first[:MAX_NAMED], f"{len(first) + 1 - MAX_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def cell(trait: Trait, row: Mapping[str, Any]) -> str:
    """The value, with its uncertainty where it has one, or else a dash."""
    if (value := row.get(trait.name)) is None:
        return "\N{EN DASH}"
    if isinstance(value, str):
        return value
    margin = row.get("uncertainty", {}).get(trait.name)
    return figure(trait, value) + (f" ± {figure(trait, margin)}" if margin else "")


def tally(noun: str, plots: Sequence[tuple[str | None, float | Missing]], uncounted: int) -> str:
    """A picture's count, plot by plot."""
    known = [(name, int(count)) for name, count in plots if not isinstance(count, Missing)]
    if not known:
        return next(f"no count: {why.reason}" for _, why in plots if isinstance(why, Missing))
    each = ", ".join(f"{count} in {name}" for name, count in known if 1 < len(plots) <= MAX_TALLIED)
    total = counted(sum(count for _, count in known), noun) + (f" ({each})" if each else "")
    return total + (f", and {uncounted} not counted" if uncounted else "")


def reasons(table: Sequence[Trait], rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """For each reason in these rows, the traits that it left empty."""
    headings = defaultdict(list)
    for row in rows:
        for trait in table:
            if reason := row.get("missing", {}).get(trait.name):
                headings[reason].append(heading(trait))
    return [f"{listed(names)}: {reason}." for reason, names in headings.items()]
