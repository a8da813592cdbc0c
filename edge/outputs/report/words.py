"""Traits, counts and reasons as people read them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from edge.core.traits import Trait

IN_FULL = {
    "P10 ": "10th percentile of ",
    "P90 ": "90th percentile of ",
    "Paper ": "Straight-segment ",
    "Ears per m2": "Ear density",
}
MAX_NAMED = 4


def heading(trait: Trait) -> str:
    label = trait.label
    for short, full in IN_FULL.items():
        label = label.replace(short, full)
    return f"{label} ({trait.unit})" if trait.unit else label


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
    margin = row.get("uncertainty", {}).get(trait.name)
    return f"{value:.{trait.decimals}f}" + (f" ± {margin:.{trait.decimals}f}" if margin else "")


def reasons(table: Sequence[Trait], rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """For each reason in these rows, the traits that it left empty."""
    headings = defaultdict(list)
    for row in rows:
        for trait in table:
            if reason := row.get("missing", {}).get(trait.name):
                headings[reason].append(heading(trait))
    return [f"{listed(names)}: {reason}." for reason, names in headings.items()]
