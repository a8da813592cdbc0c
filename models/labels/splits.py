"""Holds pictures back for checking, never apart from others of the same plant, clip or photo."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from edge.core.errors import UserError
from edge.core.polylines import unit
from models.labels.folder import Example

CHECK_SHARE, MOST_CHECKED = 0.2, 200
CHECK_FOLDERS = {"val", "valid", "validation", "test"}
LAYOUT_FOLDERS = {"images", "jpegimages", "labels", "annotations", "train", *CHECK_FOLDERS}
# What cutting up a clip or a photo, augmenting it or viewing a plant again adds to its name.
DERIVED = re.compile(
    r"([ _.-]+((frame|tile|crop|patch|aug|flip|rot|view|copy)[ _-]*\d|rf\.|(left|right|copy|aug"
    r"|augmented|flip|flipped)(?![a-z]))| \(\d+\)$).*"
)
NAMED_SUBJECT = re.compile(r"(plant|plot|clip)[ _-]?\d+")
THUMBNAIL_PX, BLOCK = 32, 256
SAME_VIEW, SAME_PICTURE = 0.7, 0.98  # correlations


def _folders(example: Example) -> str:
    return "/".join(p for p in example.path.parent.parts if p.casefold() not in LAYOUT_FOLDERS)


def _source(example: Example, by_folder: bool) -> str:
    name = example.path.stem.casefold()
    subjects = [found[0] for found in NAMED_SUBJECT.finditer(name)]
    return (by_folder and _folders(example)) or " ".join(subjects) or DERIVED.sub("", name)


def _pattern(example: Example) -> np.ndarray:
    grey = cv2.cvtColor(example.read(), cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    return small - cv2.GaussianBlur(small, (0, 0), 1.5)


def _likenesses(examples: list[Example], others: list[Example]) -> Iterator[np.ndarray]:
    """For each example, its correlation with each of the others, however turned or mirrored."""
    patterns = {example: _pattern(example) for example in {*examples, *others}}
    theirs = unit(np.array([patterns[other].ravel() for other in others]))
    for start in range(0, len(examples), BLOCK):
        block = np.array([patterns[example] for example in examples[start : start + BLOCK]])
        views = [
            np.rot90(side, turns, (1, 2)) for side in (block, block[:, ::-1]) for turns in range(4)
        ]
        yield from np.max([unit(view.reshape(len(block), -1)) @ theirs.T for view in views], 0)


def kin_groups(examples: list[Example]) -> list[list[Example]]:
    """Pictures are kin by their folder, by their names, or by looking alike."""
    by_folder = len({_folders(example) for example in examples}) > 1
    families = np.unique(
        [_source(example, by_folder) for example in examples], return_inverse=True
    )[1]
    for index, likeness in enumerate(_likenesses(examples, examples)):
        families[np.isin(families, families[likeness > SAME_VIEW])] = families[index]
    groups = defaultdict(list)
    for example, family in zip(examples, families, strict=True):
        groups[family].append(example)
    return list(groups.values())


def refuse_repeats(trained: list[Example], checked: list[Example]) -> None:
    for example, likeness in zip(checked, _likenesses(checked, trained), strict=True):
        if likeness.max() > SAME_PICTURE:
            raise UserError(
                f"{example.path}: is the same picture as {trained[likeness.argmax()].path}, "
                "so it cannot check what was learned from that"
            )


def _is_for_checking(example: Example) -> bool:
    return not CHECK_FOLDERS.isdisjoint(part.casefold() for part in example.path.parent.parts)


def split(examples: list[Example]) -> tuple[list[Example], list[list[Example]]]:
    """Those to train on, and the groups to check on. Folders such as val/ are honoured."""
    groups = kin_groups(examples)
    checked = [group for group in groups if any(map(_is_for_checking, group))]
    if not 0 < len(checked) < len(groups):
        # By name, so that adding pictures moves few others across.
        groups.sort(key=lambda group: hashlib.sha256(bytes(group[0].path)).digest())
        wanted, checked = min(CHECK_SHARE * len(examples), MOST_CHECKED), []
        usable = [group for group in groups if any(len(example.truth) for example in group)]
        for group in usable:
            room = 1.5 * wanted - sum(map(len, checked))
            if len(group) <= room and room > wanted / 2 and len(checked) < len(usable) - 1:
                checked.append(group)
        if len(usable) < 2:
            raise UserError(
                "the labelled pictures all show the same plant, clip or view, so none can check "
                "the result; add others, or give them with --check"
            )
        checked = checked or [min(usable, key=len)]
    held = {example for group in checked for example in group}
    return [example for example in examples if example not in held], checked
