"""HTML from templates. Every value is escaped."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jinja2

from edge.core.traits import Trait
from edge.outputs.report import words
from edge.outputs.report.charts import Figure

FEW_ROWS = 3  # so few stand as columns instead, and then need no scrolling

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.outputs.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["base64"] = lambda content: base64.b64encode(content).decode()


class Headline(NamedTuple):
    value: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Grid:
    """A table. The first cell of each row names it."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass
class Report:
    """In the order in which it is read. Results adds its pictures and its warnings."""

    title: str
    scope: str = ""
    headlines: Sequence[Headline] = ()
    gaps: Sequence[str] = ()  # what could not be measured, and why
    checks: Sequence[str] = ()  # how far such numbers have been checked
    figures: Mapping[str, Sequence[Figure | None]] = field(default_factory=dict)
    key: str = ""  # to the pictures
    grids: Sequence[Grid] = ()


def grid(
    title: str,
    labels: Sequence[str],
    traits: Sequence[Trait],
    rows: Sequence[Mapping[str, Any]],
    note: str = "",
) -> Grid:
    """Columns that no row fills are left out, since the report's opening accounts for them."""

    def is_filled(name: str) -> bool:
        return any(row.get(name) is not None for row in rows)

    if traits and not any(is_filled(trait.name) for trait in traits):
        return Grid(title, (), ())
    labels, traits = list(filter(is_filled, labels)), [t for t in traits if is_filled(t.name)]
    headings = [label.replace("_", " ").capitalize() for label in labels]
    lines = [headings + list(map(words.heading, traits))]
    for row in rows:
        names = ["" if row[label] is None else str(row[label]) for label in labels]
        lines.append(names + [words.cell(trait, row) for trait in traits])
    if len(rows) <= FEW_ROWS:
        turned = [list(column) for column in zip(*lines, strict=True)]
        return Grid(title, (), turned, note)
    return Grid(title, lines[0], lines[1:], note)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
