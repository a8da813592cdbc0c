"""LabelMe, VOC, YOLO text and COCO files."""

import base64
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from edge.core.errors import UserError
from edge.core.files import check_size
from models.labels.shapes import BOX, IGNORED, LINE, MAX_LABEL_BYTES, POINT, Shape, Sheet, read_json

LABELME_KINDS = {"point": POINT, "points": POINT, "line": LINE, "linestrip": LINE}
PAPER_KEYPOINTS = ("root", "top", "ear", "collar", "angle", "highest", "tip")
YOLO_POSE_COLUMNS = 5 + 3 * len(PAPER_KEYPOINTS)
YOLO_SLACK = 0.05  # exporters let boxes run a little past the edge


def _size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools leave it out, or write 0."""
    return size if all(size := (float(width or 0), float(height or 0))) else None


def _labelme(path: Path, content: dict) -> Sheet:
    shapes = []
    for number, drawn in enumerate(content["shapes"], 1):
        place, points = f"{path}, shape {number} ({drawn.get('label')})", drawn.get("points")
        kind = LABELME_KINDS.get(drawn.get("shape_type"), BOX)
        shape = Shape.of(place, drawn.get("label"), kind, points, drawn.get("group_id"))
        if drawn.get("shape_type") == "circle":
            centre, radius = shape.points[0], np.linalg.norm(shape.points[1] - shape.points[0])
            shape = Shape.of(
                place, shape.label, BOX, [centre - radius, centre + radius], shape.group
            )
        shapes.append(shape)
    size = _size(content.get("imageWidth"), content.get("imageHeight"))
    embedded = base64.b64decode(content["imageData"]) if content.get("imageData") else None
    return Sheet(path, shapes, (path.stem, content.get("imagePath") or ""), size, False, embedded)


def _coco(path: Path, content: dict) -> list[Sheet]:
    categories = {category["id"]: category for category in content["categories"]}
    shapes = defaultdict(list)
    for number, annotation in enumerate(content["annotations"], 1):
        place = f"{path}, annotation {annotation.get('id', number)}"
        category = categories[annotation["category_id"]]
        label = IGNORED if annotation.get("iscrowd") else category["name"]
        corner, sides = Shape.of(place, label, BOX, annotation.get("bbox")).points
        box = Shape.of(place, label, BOX, [corner, corner + sides], number)
        degrees = (annotation.get("attributes") or {}).get("rotation") or 0
        shapes[annotation["image_id"]].append(box.rotated(degrees))
        marks = zip(
            category.get("keypoints", ()),
            np.reshape(annotation.get("keypoints", ()), (-1, 3)),
            strict=False,
        )
        shapes[annotation["image_id"]] += [
            Shape.of(place, name, POINT, mark[:2], number) for name, mark in marks if mark[2] > 0
        ]
    return [
        Sheet(
            path,
            shapes[image["id"]],
            (image["file_name"],),
            _size(image.get("width"), image.get("height")),
        )
        for image in content["images"]
    ]


def _json(path: Path) -> list[Sheet]:
    content = read_json(path)
    if isinstance(content, dict) and "shapes" in content:
        return [_labelme(path, content)]
    return _coco(path, content) if isinstance(content, dict) and "annotations" in content else []


def _voc(path: Path) -> list[Sheet]:
    """LabelImg does not shift its coordinates by one, whatever VOC says."""
    check_size(path, MAX_LABEL_BYTES)
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        return []
    shapes = [
        Shape.of(
            f"{path}, object {number}",
            node.findtext("name", ""),
            BOX,
            [node.findtext(f"bndbox/{tag}", "") for tag in ("xmin", "ymin", "xmax", "ymax")],
        ).rotated(node.findtext("attributes/attribute[name='rotation']/value") or 0)
        for number, node in enumerate(root.findall("object"), 1)
    ]
    size = _size(root.findtext("size/width"), root.findtext("size/height"))
    return [Sheet(path, shapes, (path.stem, root.findtext("filename", "")), size)]


def _yolo_line(place: str, line: str) -> list[Shape]:
    label, *cells = line.split()
    try:
        values = np.array(cells, float)
    except ValueError:
        values = np.zeros(0)
    if len(values) < 4:
        raise UserError(f"{place}: expected class, x, y, width, height")
    is_pose = len(values) + 1 == YOLO_POSE_COLUMNS
    is_polygon = len(values) >= 6 and not is_pose
    if not (np.abs((values if is_polygon else values[:4]) - 0.5) <= 0.5 + YOLO_SLACK).all():
        raise UserError(f"{place}: values must be shares of the picture, 0 to 1")
    centre, half = values[:2], values[2:4] / 2
    box = Shape.of(
        place, label, BOX, values if is_polygon else [centre - half, centre + half], place
    )
    marks = zip(PAPER_KEYPOINTS, values[4:].reshape(-1, 3), strict=True) if is_pose else ()
    return [
        box,
        *(Shape.of(place, name, POINT, mark[:2], place) for name, mark in marks if mark[2]),
    ]


def _yolo(path: Path) -> list[Sheet]:
    check_size(path, MAX_LABEL_BYTES)
    lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
    shapes = [
        shape
        for number, line in lines
        if line.strip() and not line.lstrip().startswith("#")
        for shape in _yolo_line(f"{path}, line {number}", line)
    ]
    return [Sheet(path, shapes, (path.stem,), in_shares=True)]


READERS = {".json": _json, ".xml": _voc, ".txt": _yolo}


def read_sheets(path: Path) -> list[Sheet]:
    """None for a JSON or XML file that holds no labels."""
    try:
        return READERS[path.suffix.lower()](path)
    except KeyError as error:
        raise UserError(f"{path}: lacks {error}") from error
    except (ElementTree.ParseError, ValueError, TypeError, AttributeError, LookupError) as error:
        raise UserError(f"{path}: damaged ({error})") from error
