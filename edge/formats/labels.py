"""The networks' results as label files: LabelMe for corn, and LabelImg's VOC for wheat."""

import json
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np

from edge.core import polylines
from edge.corn.detecting.outline import Outline
from edge.wheat.detecting.detections import Detections

LABELME_VERSION = "5.5.0"
HANDLES = 8  # on each line: enough to follow a leaf, and few enough to drag
ORIGIN = "model-labelled"


def as_labelme(name: str, image: np.ndarray, plants: Sequence[Outline]) -> bytes:
    size = image.shape[1::-1]
    marks = []
    for plant in plants:
        marks.append(("stem", polylines.resample(plant.stem.px, HANDLES)))
        if plant.ear_px is not None:
            marks.append(("ear", plant.ear_px[None]))
        marks += [("leaf", polylines.resample(leaf.px, HANDLES)) for leaf in plant.leaves]
    shapes = [
        {
            "label": label,
            # LabelMe counts from the corners of pixels.
            "points": (px + 0.5).clip(0, size).round(1).tolist(),
            "group_id": None,
            "description": ORIGIN,
            "shape_type": "point" if len(px) == 1 else "linestrip",
            "flags": {},
        }
        for label, px in marks
    ]
    content = {"version": LABELME_VERSION, "flags": {}, "shapes": shapes, "imagePath": name}
    content |= {"imageData": None, "imageWidth": size[0], "imageHeight": size[1]}  # type: ignore[dict-item]
    return json.dumps(content, indent=2).encode()


def _add(parent: ElementTree.Element, **children: object) -> ElementTree.Element:
    for tag, content in children.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(content, dict):
            _add(child, **content)
        else:
            child.text = str(content)
    return parent


def as_voc(name: str, image: np.ndarray, ears: Detections) -> bytes:
    size = dict(zip(("height", "width", "depth"), image.shape, strict=True))
    root = _add(ElementTree.Element("annotation"), filename=name, source={"database": ORIGIN})
    _add(root, size=size)
    for corners in ears.corners.round().astype(int).tolist():
        box = dict(zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
        _add(root, object={"name": "ear", "truncated": 0, "difficult": 0, "bndbox": box})
    ElementTree.indent(root)
    return ElementTree.tostring(root)
