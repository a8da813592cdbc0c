"""Writes the generated parts of docs/: `python -m edge.outputs.messages.reference`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from edge.core import traits
from edge.outputs.messages import schemas

MARKER = "<!-- Below: python -m edge.outputs.messages.reference -->\n"
TRAIT_TABLES = {
    "Corn plant": traits.PLANT + traits.GROWTH,
    "Corn leaf": traits.LEAF,
    "Corn plot": traits.CORN_PLOT,
    "Wheat ear": traits.EAR,
    "Wheat canopy": traits.CANOPY,
}
FILE_TABLES = {
    "Wheat photo": traits.WHEAT_PHOTO,
    "Corn season": traits.CORN_SEASON,
    "Wheat season": traits.WHEAT_SEASON,
}


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _traits() -> str:
    return "".join(
        f"\n## {title}\n\n"
        + _table(
            ("Name", "Unit", "Definition", "Crop Ontology"),
            ((f"`{t.name}`", t.unit, t.definition, t.ontology) for t in table),
        )
        for title, table in (TRAIT_TABLES | FILE_TABLES).items()
    )


def _fields(title: str, model: type[BaseModel], inherited: Iterable[str] = ()) -> str:
    added = {name: field for name, field in model.model_fields.items() if name not in inherited}
    rows = []
    for heading, table in TRAIT_TABLES.items():
        if all(trait.name in added for trait in table):
            added = {
                name: field for name, field in added.items() if name not in {t.name for t in table}
            }
            rows.append(("traits", f"[{heading}](traits.md#{heading.lower().replace(' ', '-')})"))
    rows += [(f"`{field.alias or name}`", field.description or "") for name, field in added.items()]
    return (
        f"\n## {title}\n\n"
        + (f"{model.__doc__}\n\n" if model.__doc__ else "")
        + _table(("Field", "Meaning"), rows)
    )


def _topics() -> str:
    history = schemas.History.model_fields
    sections = [
        _fields("Every JSON message", schemas.Envelope),
        _fields("Every history message", schemas.History, schemas.Envelope.model_fields),
        _fields("Every result", schemas.Result, history),
    ]
    bases = (schemas.Result, schemas.History, schemas.Envelope)
    for topic, model in schemas.TOPICS.items():
        base = next(base for base in bases if issubclass(model, base))
        sections.append(_fields(f"`{topic}`", model, base.model_fields))
    parts: dict[str, type[BaseModel]] = {
        "A leaf": schemas.Leaf,
        "A curve": schemas.Curve,
        "An ear": schemas.Ear,
        "A corn plot": schemas.CornPlot,
    }
    return "".join(sections + [_fields(title, model) for title, model in parts.items()])


def generated(docs: Path) -> dict[Path, str]:
    """Each file's proper content. The text above a page's marker is written by people."""
    files = {
        docs / "schemas" / f"{topic.replace('/', '-')}.json": json.dumps(
            schemas.json_schema(topic), indent=1
        )
        + "\n"
        for topic in schemas.TOPICS
    }
    for name, text in (("traits.md", _traits()), ("topics.md", _topics())):
        files[docs / name] = (docs / name).read_text("utf-8").split(MARKER)[0] + MARKER + text
    return files


if __name__ == "__main__":
    for path, content in generated(Path("docs")).items():
        path.write_text(content, "utf-8")
