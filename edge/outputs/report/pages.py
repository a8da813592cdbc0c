"""HTML from templates. Every value is escaped."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from edge.core.traits import Trait

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.outputs.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["base64"] = lambda content: base64.b64encode(content).decode()


def table(
    title: str, keys: Sequence[str], traits: Sequence[Trait], rows: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """What the templates draw as a table: the keys that any row fills, then the traits."""
    return {
        "title": title,
        "labels": [k for k in keys if any(row.get(k) is not None for row in rows)],
        "traits": traits,
        "rows": rows,
    }


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
