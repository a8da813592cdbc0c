"""Wheat boxes from shapes."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from edge.core.errors import UserError
from models.labels.shapes import BOX, Shape

log = logging.getLogger(__name__)


def ear_labels(shapes: Iterable[Shape], chosen: Sequence[str]) -> set[str]:
    """The labels that mean an ear, or an ear's tip."""
    present, wanted = {shape.label for shape in shapes}, {name.casefold() for name in chosen}
    if wanted - present or (len(present) > 1 and not wanted):
        names = ", ".join(sorted(present)[:20])
        raise UserError(f"the labels are {names}; name each that means an ear with --label")
    return wanted or present


def boxes_of(shapes: list[Shape], size: tuple[int, ...]) -> np.ndarray:
    """(ears, 4): left, top, right, bottom."""
    boxes: dict[object, np.ndarray] = {}
    for shape in shapes:
        corners = shape.corners.clip(0, size * 2)
        if shape.kind != BOX:
            raise UserError(f"{shape.place}: is a {shape.kind}, and an ear needs a box")
        if (shape.corners[2:] - shape.corners[:2] < 1).any():
            log.warning("%s: has no area, so it is left out", shape.place)
        elif (corners[2:] <= corners[:2]).any():
            raise UserError(f"{shape.place}: lies outside the picture")
        else:
            # A group is one ear, in pieces.
            key = tuple(corners) if shape.group is None else str(shape.group)
            both = np.array([corners, boxes.get(key, corners)])
            boxes[key] = np.concatenate([both.min(0)[:2], both.max(0)[2:]])
    return np.array(list(boxes.values())).reshape(-1, 4)
