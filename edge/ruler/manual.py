"""A spreadsheet of measurements made by hand: a row for each plant, leaf or plot."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from edge.capture.pictures import PICTURE_SUFFIXES
from edge.core import traits
from edge.core.errors import UserError
from edge.formats.tables import Table, read_table

log = logging.getLogger(__name__)

KEY_NAMES = {
    "source": "source", "file": "source", "picture": "source", "photo": "source", "image": "source",
    "frame": "frame", "date": "date", "day": "date", "stand": "stand", "plot": "plot",
    "plant": "plant", "leaf": "rank", "rank": "rank", "leaf_rank": "rank",
}  # fmt: skip
OTHER_NAMES = {
    "plant_height": "height_mm", "ear_position": "ear_height_mm", "leaves": "leaf_count",
    "number_of_leaves": "leaf_count", "leaf_length": "length_mm", "leaf_angle": "angle_deg",
    "ear_count": "ears",
}  # fmt: skip
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
UNITS = "|".join([*MILLIMETRES, "deg", "degrees", "hz"])
TRAITS = {trait.name: trait for trait in (*traits.CANOPY, *traits.LEAF, *traits.PLANT)}
LEAF_TRAITS = {trait.name for trait in traits.LEAF}
_BY_WORDS = {re.sub(f"_({UNITS})$", "", name): name for name in TRAITS} | OTHER_NAMES

Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Reading:
    place: str
    trait: str
    key: Key  # which plant, leaf or plot it is of
    value: float  # in the trait's unit


def identifier(name: str, text: str) -> str:
    """As it stays once a spreadsheet has dropped zeros, or a person the picture's folder."""
    # macOS stores accents apart from their letters, and pasted text has unbreakable spaces.
    text = " ".join(unicodedata.normalize("NFKC", text).split()).removeprefix("'").casefold()
    if name == "source":
        path = PureWindowsPath(text)
        text = path.stem if path.suffix in PICTURE_SUFFIXES else path.name
    number = re.fullmatch(r"0*([0-9]+)([.,]0+)?", text)
    return number[1] if number else text


def _key_name(column: str) -> str | None:
    return KEY_NAMES.get(re.sub("_(id|no|nr|number|name)$", "", column))


def _trait_and_unit(column: str) -> tuple[str | None, str | None]:
    words, unit = re.fullmatch(f"(.*?)(?:(?:_in)?_({UNITS}))?", column).groups()  # type: ignore[union-attr]
    return _BY_WORDS.get(words), unit


def _keys(table: Table) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for column in table.names:
        name = _key_name(column)
        if name in keys:
            raise UserError(f"{table.path}: has two columns for the {name}")
        if name == "date":
            keys[name] = [f"{time:%Y-%m-%d}" if time else "" for time in table.times(column)]
        elif name:
            keys[name] = [identifier(name, text) for text in table.texts(column)]
    # People name a plant on its first leaf's row only. The row of a total names nothing.
    for row in range(1, len(table.rows)):
        for name in keys if any(cells[row] for cells in keys.values()) else ():
            keys[name][row] = keys[name][row] or ("" if name == "rank" else keys[name][row - 1])
    return keys


def read_measurements(path: Path) -> list[Reading]:
    table = read_table(
        path,
        lambda names: any(map(_key_name, names)) and any(_trait_and_unit(n)[0] for n in names),
        "a column such as picture, plot or plant, and one such as height (cm)",
    )
    keys, readings, unused = _keys(table), [], []
    for column in table.names:
        trait, unit = _trait_and_unit(column)
        if trait is None:
            unused += [column] if column and not _key_name(column) else []
            continue
        if trait.endswith("_mm") and unit not in MILLIMETRES:
            raise UserError(f"{path}: the column {column} needs a unit, as in {column} (cm)")
        if trait in LEAF_TRAITS and "rank" not in keys:
            raise UserError(f"{path}: {column} needs a column leaf, counted from the lowest")
        factor = MILLIMETRES.get(unit or "", 1.0)
        names = [name for name in keys if name != "rank" or trait in LEAF_TRAITS]
        for row, value in enumerate(table.numbers(column, "°" if "deg" in trait else unit or "")):
            if value is not None and value < 0:
                raise UserError(f"{table.place(row)}: {value:g} under {column} is no measurement")
            if value is not None:
                key = tuple((name, keys[name][row]) for name in names)
                readings.append(Reading(table.place(row), trait, key, factor * value))
    if not readings:
        raise UserError(f"{path}: holds no measurements")
    if unused:
        log.warning(
            "%s: these columns are not traits, and are left out: %s", path, ", ".join(unused)
        )
    return readings
