"""Stems and leaves from shapes: lines along them, or the corn paper's seven keypoints."""

from collections import defaultdict

import numpy as np
from scipy.interpolate import CubicSpline

from edge.core import polylines
from edge.core.errors import UserError
from edge.corn.detecting import keypoints
from edge.corn.detecting.keypoints import ANGLE_POINT, COLLAR, EAR, HIGHEST, ROOT, TIP, TOP
from models.data.organs import LINE_POINTS, NO_ORGANS, Organs, angle_and_highest
from models.labels.shapes import BOX, LINE, POINT, Shape

# By the first of these words that a label holds, so that "leaf highest point" is understood.
KEYPOINTS = {
    "root": ROOT, "ear": EAR, "collar": COLLAR, "connection": COLLAR, "angle": ANGLE_POINT,
    "highest": HIGHEST, "tip": TIP, "top": TOP, "stalk": EAR,
}  # fmt: skip
BOX_SLACK_SHARE = 0.03  # of its longer side: the points that span a box lie on its edges
ON_STEM_SHARE = 0.1  # of the stem's length

Marks = dict[int, Shape]


def _keypoint(shape: Shape) -> int:
    for word, keypoint in KEYPOINTS.items():
        if word in shape.words:
            return keypoint
    raise UserError(f"{shape.place}: a point is one of {', '.join(KEYPOINTS)}")


def _is_leaf(shape: Shape) -> bool:
    if shape.kind == POINT:
        return _keypoint(shape) >= COLLAR
    if {"leaf", "stem", "stalk"}.isdisjoint(shape.words):
        raise UserError(f"{shape.place}: a {shape.kind} is labelled stem or leaf")
    return "leaf" in shape.words


def _holds(box: Shape, point: Shape) -> bool:
    low, high = box.corners.reshape(2, 2)
    slack = BOX_SLACK_SHARE * (high - low).max() + 2
    return bool(((point.points[0] >= low - slack) & (point.points[0] <= high + slack)).all())


def _by_containment(points: list[Shape], boxes: list[Shape]) -> list[Marks]:
    """For organs of one kind. Leaves' boxes overlap, so the points with one choice go first."""
    if not boxes:
        marks = {_keypoint(point): point for point in points}
        if len(marks) == len(points):
            return [marks] if marks else []
        raise UserError(f"{points[0].place}: several organs need a box or a group id each")
    owned: dict[Shape, Marks] = {box: {} for box in boxes}
    waiting = {point: [box for box in boxes if _holds(box, point)] for point in points}
    while waiting:
        point = min(waiting, key=lambda shape: len(waiting[shape]))
        choices = waiting.pop(point)
        if len(choices) != 1:
            cause = "lies in several boxes" if choices else "lies in no box that lacks such a point"
            raise UserError(f"{point.place}: {cause}; give each organ's shapes a group id")
        owned[choices[0]][_keypoint(point)] = point
        for other, remaining in waiting.items():
            if choices[0] in remaining and _keypoint(other) == _keypoint(point):
                remaining.remove(choices[0])
    for box, marks in owned.items():
        if not marks:
            raise UserError(f"{box.place}: holds no keypoints")
    return list(owned.values())


def _smooth(points: np.ndarray, place: str) -> np.ndarray:
    along = polylines.arc_lengths(points)
    distinct = np.diff(along, prepend=-1) > 0.5
    if distinct.sum() < 2:
        raise UserError(f"{place}: the organ has no length")
    spline = CubicSpline(along[distinct], points[distinct], bc_type="natural")
    return spline(np.linspace(0, along[-1], 2 * LINE_POINTS))


def _marked(marks: Marks, is_leaf: bool) -> Organs:
    """A keypoint that is absent, and the points along the organ, stay out of the loss."""
    order = (COLLAR, ANGLE_POINT, HIGHEST, TIP) if is_leaf else (ROOT, EAR, TOP)
    points = np.full((1, keypoints.POINT_COUNT, 2), np.nan)
    for keypoint, shape in marks.items():
        points[0, keypoint] = shape.points[0]
    place = next(iter(marks.values())).place
    if len(marks) < 2:
        raise UserError(f"{place}: an organ needs at least two keypoints")
    line = _smooth(points[0, [name for name in order if name in marks]], place)
    return Organs(
        np.array([is_leaf]), polylines.resample(line, LINE_POINTS)[None], points, NO_ORGANS.ears
    )


def _stem_gaps(stems: list[np.ndarray], point: np.ndarray) -> np.ndarray:
    return np.array([polylines.nearest(stem, point)[1] / polylines.length(stem) for stem in stems])


def _traced(lines: list[Shape], ears: list[Shape]) -> Organs:
    """A line may be drawn from either end."""
    stems = [_smooth(line.points, line.place) for line in lines if not _is_leaf(line)]
    stems = [stem if stem[0, 1] > stem[-1, 1] else stem[::-1] for stem in stems]
    leaves = [_smooth(line.points, line.place) for line in lines if _is_leaf(line)]
    for index, leaf in enumerate(leaves if stems else ()):
        first, last = (_stem_gaps(stems, end).min() for end in leaf[[0, -1]])
        leaves[index] = leaf[::-1] if last < ON_STEM_SHARE / 2 < first else leaf
    organs = Organs.along(np.arange(len(lines)) >= len(stems), stems + leaves)
    for points, leaf in zip(organs.points[len(stems) :], leaves, strict=True):
        points[[ANGLE_POINT, HIGHEST]] = angle_and_highest(leaf)
    # From the lowest up, so that the uppermost ear stays.
    for ear in sorted(ears, key=lambda shape: -shape.points[0, 1]):
        gaps = _stem_gaps(stems, ear.points[0])
        if gaps.min() > ON_STEM_SHARE:
            raise UserError(f"{ear.place}: lies on no stem")
        organs.points[gaps.argmin(), EAR] = ear.points[0]
    return organs


def organs_of(shapes: list[Shape]) -> Organs:
    lines, points, boxes = ([s for s in shapes if s.kind == kind] for kind in (LINE, POINT, BOX))
    parts = []
    if lines:
        on_lines = not all(map(_is_leaf, lines))
        ears = [point for point in points if on_lines and _keypoint(point) == EAR]
        points = [point for point in points if point not in ears]
        parts.append(_traced(lines, ears))
    # A group id may name one organ, or a whole plant.
    groups = defaultdict(list)
    for point in points:
        groups[point.group, _is_leaf(point)].append(point)
    grouped = {group for group, _ in groups if group is not None}
    for (group, is_leaf), members in groups.items():
        if group is not None and len({*map(_keypoint, members)}) == len(members):
            around = []
        else:
            free = (b for b in boxes if b.group == group or b.group not in grouped)
            around = [box for box in free if _is_leaf(box) == is_leaf]
        parts += [_marked(marks, is_leaf) for marks in _by_containment(members, around)]
    if boxes and not parts:
        raise UserError(f"{boxes[0].place}: holds no keypoints")
    # Our own points count from the centres of pixels.
    return Organs.concatenate(parts).moved(np.array([[1, 0, -0.5], [0, 1, -0.5]]))
