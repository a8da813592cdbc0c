"""Reads a YAML file into a settings model, and names the line of anything wrong."""

import difflib
import typing
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from edge.core.errors import UserError
from edge.core.files import check_size

MAX_BYTES = 200_000
MAX_DEPTH = 12

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]


class _Reader:
    """Scalars stay text until the model says what they are, so plot 007 and genotype NO survive."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.lines: dict[Location, int] = {}

    def read(self, node: yaml.Node, at: Location) -> Any:
        self.lines.setdefault(at, node.start_mark.line + 1)
        if len(at) > MAX_DEPTH or len(self.lines) > MAX_BYTES:
            raise UserError(f"{self._path}: nested or repeated too deeply")
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*at, index)) for index, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag.endswith(":null") else node.value
        entries = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if (*at, name) in self.lines:
                raise UserError(f"{self._path}, line {line}: {name} is given twice")
            self.lines[(*at, name)] = line
            # A key with no value, as when all its lines are commented out, keeps its default.
            if (entry := self.read(value, (*at, name))) is not None:
                entries[name] = entry
        return entries


def _keys_at(model: Any, location: Location) -> list[str]:
    for step in location:
        model = (
            typing.get_args(model)[0]
            if isinstance(step, int)
            else model.model_fields[step].annotation
        )
    return list(model.model_fields)


def read_yaml(path: Path, model: type[Model]) -> Model:
    """Validators find the file's folder in their context, for relative paths."""
    check_size(path, MAX_BYTES)
    reader = _Reader(path)
    try:
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        return model.model_validate(
            reader.read(root, ()) if root else {}, context=path.absolute().parent
        )
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not UTF-8 text") from error
    except RecursionError as error:
        raise UserError(f"{path}: nested too deeply") from error
    except ValidationError as error:
        # A misspelt key also makes the real one missing, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        at, cause = fault["loc"], fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            keys = _keys_at(model, at[:-1])
            likely = difflib.get_close_matches(str(at[-1]), keys, 1)
            cause = (
                f"unknown key; did you mean {likely[0]}?"
                if likely
                else f"unknown key; the keys here are {', '.join(keys)}"
            )
        line = next(
            (reader.lines[at[:n]] for n in range(len(at), 0, -1) if at[:n] in reader.lines), 0
        )
        place = f"{path}, line {line}" if line else str(path)
        # Not chained: pydantic's own text would show the value, which may be a password.
        raise UserError(": ".join(filter(None, [place, ".".join(map(str, at)), cause]))) from None
