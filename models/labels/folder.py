"""A folder of pictures and label files, in any of the usual layouts."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from edge.capture.pictures import PICTURE_SUFFIXES, decode_picture, is_picture, read_picture
from edge.core.errors import Faults, UserError
from edge.inference.networks import PADDING_GREY
from models.labels.ears import boxes_of, ear_labels
from models.labels.formats import READERS, read_sheets
from models.labels.organs import organs_of
from models.labels.shapes import IGNORED, Shape, Sheet

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Example:
    """Its picture is read again when needed, since a season's photos do not fit in memory."""

    path: Path  # within the folder
    read: Callable[[], np.ndarray]
    truth: Any  # boxes for wheat, Organs for corn


def _stem(name: str) -> str:
    """Tools on any system wrote these names, some with the suffix twice and some with none."""
    path = PureWindowsPath(name)
    while path.suffix.lower() in PICTURE_SUFFIXES:
        path = path.with_suffix("")
    return path.name.casefold()


def _picture_of(sheet: Sheet, by_stem: dict[str, list[Path]]) -> Path | None:
    for name in sheet.names:
        # Of several with that name, the one whose path is most like the label's.
        parts = {*sheet.path.parent.parts, *PureWindowsPath(name).parts}
        ranked = defaultdict(list)
        for path in by_stem.get(_stem(name), ()):
            ranked[len(parts.intersection(path.parts)), path.parent == sheet.path.parent].append(
                path
            )
        if ranked:
            best = ranked[max(ranked)]
            if len(best) > 1:
                raise UserError(f"{sheet.path}: could belong to {best[0]} or {best[1]}")
            return best[0]
    if sheet.embedded:
        return None
    raise UserError(f"{sheet.path}: has no picture named {sheet.names[0]}")


def _in_pixels(sheet: Sheet, size: tuple[int, ...]) -> list[Shape]:
    if sheet.size and sheet.size != size:
        cause = "turned by its EXIF data" if sheet.size == size[::-1] else "resized"
        raise UserError(
            f"{sheet.path}: is for a picture of {sheet.size[0]:g}x{sheet.size[1]:g}, "
            f"not {size[0]}x{size[1]}; was {sheet.names[0]} {cause}?"
        )
    scale = size if sheet.in_shares else 1
    return [replace(shape, points=shape.points * scale) for shape in sheet.shapes]


def _example(
    sheet: Sheet, path: Path | None, truth_of: Callable[[list[Shape], tuple[int, ...]], Any]
) -> Example:
    hidden: list[np.ndarray] = []

    def read() -> np.ndarray:
        image = read_picture(path) if path else decode_picture(sheet.embedded or b"", sheet.path)
        for left, top, right, bottom in hidden:
            image[top:bottom, left:right] = PADDING_GREY
        return image

    size = read().shape[1::-1]
    shapes = _in_pixels(sheet, size)
    hidden += [shape.corners.clip(0).astype(int) for shape in shapes if shape.label == IGNORED]
    truth = truth_of([shape for shape in shapes if shape.label != IGNORED], size)
    return Example(path or sheet.path, read, truth)


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder")
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]


def read_examples(folder: Path, crop: str, labels: Sequence[str] = ()) -> list[Example]:
    """Every bad label is named before any is used."""
    files, by_stem = _files(folder), defaultdict(list)
    for path in filter(is_picture, files):
        by_stem[_stem(path.name)].append(path)
    examples: dict[Path, Example] = {}
    sources: dict[Path, Path] = {}
    with Faults() as faults:
        sheets = []
        for path in files:
            # Text with no picture of its name is a list of classes, or someone's notes.
            is_note = path.suffix.lower() == ".txt" and _stem(path.stem) not in by_stem
            if path.suffix.lower() in READERS and not is_note:
                with faults.noting():
                    sheets += read_sheets(path)
        shapes = (shape for sheet in sheets for shape in sheet.shapes if shape.label != IGNORED)
        wanted = ear_labels(shapes, labels) if crop == "wheat" else set()

        def truth_of(shapes: list[Shape], size: tuple[int, ...]) -> Any:
            if crop == "corn":
                return organs_of(shapes)
            return boxes_of([shape for shape in shapes if shape.label in wanted], size)

        for sheet in sheets:
            with faults.noting():
                example = _example(sheet, _picture_of(sheet, by_stem), truth_of)
                if example.path in sources:
                    raise UserError(
                        f"{example.path}: is labelled in both {sources[example.path]} and "
                        f"{sheet.path}; keep one"
                    )
                sources[example.path] = sheet.path
                examples[example.path] = replace(example, path=example.path.relative_to(folder))
    if not any(len(example.truth) for example in examples.values()):
        raise UserError(f"{folder}: holds no labelled {crop} in LabelMe, VOC, YOLO or COCO files")
    if unlabelled := {path for paths in by_stem.values() for path in paths} - examples.keys():
        log.warning(
            "%d pictures have no labels and are left out: %s", len(unlabelled), min(unlabelled)
        )
    return [examples[path] for path in sorted(examples)]
