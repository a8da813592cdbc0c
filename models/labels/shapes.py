"""What every label format is read into."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.files import check_size

MAX_LABEL_BYTES = 200_000_000
IGNORED = "__ignore__"
BOX, LINE, POINT = "box", "line", "point"
CLOCKWISE = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])  # each corner, in left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Shape:
    place: str  # in its file, for messages
    label: str
    kind: str
    points: np.ndarray  # (points, 2), from the corners of pixels; a box is anything around them
    group: object = None

    @staticmethod
    def of(place: str, label: object, kind: str, points: Any, group: object = None) -> "Shape":
        try:
            array = np.array(points, float).reshape(-1, 2)
        except (ValueError, TypeError):
            array = np.zeros((0, 2))
        if len(array) < (1 if kind == POINT else 2) or not np.isfinite(array).all():
            raise UserError(f"{place}: its coordinates are missing, or not numbers")
        return Shape(place, str(label).strip().casefold(), kind, array, group)

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+", self.label)

    @property
    def corners(self) -> np.ndarray:
        return np.concatenate([self.points.min(0), self.points.max(0)])

    def rotated(self, degrees: float | str) -> "Shape":
        """A box turned clockwise about its centre. CVAT stores it unturned, beside the angle."""
        if not (angle := np.radians(float(degrees))):
            return self
        centre, corners = self.points.mean(0), self.corners[CLOCKWISE]
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        return Shape.of(self.place, self.label, BOX, centre + (corners - centre) @ turn, self.group)


@dataclass(frozen=True)
class Sheet:
    """One picture's labels."""

    path: Path
    shapes: list[Shape]
    names: tuple[str, ...]  # that its picture may have, likeliest first
    size: tuple[float, ...] | None = None  # the width and height that the labels are for
    in_shares: bool = False  # of the picture, and not in pixels
    embedded: bytes | None = None  # the picture itself


def read_json(path: Path) -> Any:
    check_size(path, MAX_LABEL_BYTES)
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not readable as JSON ({error})") from error
