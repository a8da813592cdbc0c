"""What a report opens with: what was measured, the headline numbers, and what is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from edge.core.traits import Trait
from edge.outputs.report import words
from edge.outputs.report.digest import Digest
from edge.outputs.report.pages import Headline

MIN_SPREAD_VALUES = 10  # for percentiles; fewer get their range

# In words that outlast the figures, which stand only in the manual.
CORN_CHECKS = (
    "Heights, lengths and angles have been checked on rendered pictures only: of laser scans of "
    "real field plants, and of modelled plants. They have not been checked against a tape in "
    "a field.",
    "Finding leaves has also been checked on real photos of potted plants. In crowded rows, plants "
    "and leaves are missed, so counts are of what was seen.",
    "A ± is half of an interval that is meant to hold nine errors in ten. It was set on rendered "
    "plants, so errors in a field may be larger.",
)
ONE_CAMERA_CHECKS = (
    "One camera measures in the picture's plane. A leaf that points toward it or away comes out "
    "too short and too upright, and a plant nearer than the marker too tall.",
)
COUNT_CHECKS = (
    "Counts have been checked on real, labelled photos from above. From the side, and in "
    "unfamiliar crops, more ears are missed. Hidden ears are never counted.",
)
SWAY_CHECKS = (
    "Tracking and frequencies have been checked on simulated sway, and not against an instrument "
    "on a real stem. A ± is one standard error of the fit.",
    "The lodging index is for screening, and has not been validated in a field.",
)
CANOPY_CHECKS = ("Canopy heights have been checked on rendered plots only.",)
SEASON_CHECKS = (
    "The season's estimates have been checked on simulated and rendered seasons only.",
)


def scope(what: str, digest: Digest) -> str:
    days = [words.day(date.fromisoformat(day)) for day in sorted(digest.days)]
    when = "" if not days else f", on {days[0]}" if len(days) == 1 else f", {days[0]} to {days[-1]}"
    makers = [f"cropstand {version} ({weights})" for version, weights in sorted(digest.made_by)]
    return f"{what}{when}." + (f" Measured by {words.listed(makers)}." if makers else "")


def median(trait: Trait, values: np.ndarray, things: str) -> Iterator[Headline]:
    """With the spread of the values. Nothing, if none was measured."""
    if len(values) == 1:
        yield Headline(words.amount(trait, values[0]), words.label(trait))
    elif len(values):
        is_many = len(values) >= MIN_SPREAD_VALUES
        ends = np.quantile(values, (0.1, 0.9) if is_many else (0, 1))
        low, high = (words.figure(trait, end) for end in ends)
        spread = f"; {'80% ' * is_many}from {low} to {high}" if low != high else ""
        detail = f"median of {len(values):,} {things}{spread}"
        yield Headline(words.amount(trait, np.median(values)), words.label(trait), detail)


def gaps(
    counts: Counter[tuple[str, str]], traits: Sequence[Trait], total: int, things: str
) -> Iterator[str]:
    """`counts` has the rows by reason and trait. There is a line for each reason."""
    by_reason: dict[str, dict[str, int]] = defaultdict(dict)
    for trait in traits:
        for (reason, name), count in counts.items():
            if name == trait.name:
                heading = words.heading(trait)
                by_reason[reason][heading[0].lower() + heading[1:]] = count
    for reason, rows in by_reason.items():
        least, most = min(rows.values()), max(rows.values())
        extent = f", for {'up to ' * (least < most)}{most:,} of {total:,} {things}"
        yield words.sentence(f"{words.listed(rows)}{extent * (least < total)}: {reason}")
