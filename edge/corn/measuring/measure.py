"""Traits of a skeleton. edge/core/traits.py defines each of them."""

import math

import numpy as np

from edge.core import polylines, traits
from edge.core.traits import NO_GRAVITY, Missing, Value
from edge.corn.confidence import probability
from edge.corn.depth.skeleton import Skeleton
from edge.corn.detecting.outline import Outline

STEM_DIRECTION_MM, MIN_ANGLE_POINT_MM = 150.0, 50.0  # from the angle's definition
EDGE_SHARE = 0.008  # of the picture's shorter side: an organ this near the edge may go on
MAX_HIDDEN_SHARE = 0.015  # of the stem, above the picture: less than a height's error
# Wrong is worse than missing. A plant or leaf that is less sure than this is still counted.
MIN_HEIGHT_CONFIDENCE, MIN_LENGTH_CONFIDENCE = 0.8, 0.5
LEVEL_CAMERA_UP = np.array([0.0, -1.0, 0.0])
CUT = Missing("cut by the picture's edge")
HIDDEN = Missing("the leaf cannot be followed from one stem to its tip")
UNFOLLOWED = Missing("the stem cannot be followed from its root to its own top")
ROOT_CUT = Missing("the root is outside the picture")


def _angle_deg(first: np.ndarray, second: np.ndarray) -> float:
    cosine = first @ second / max(math.hypot(*first) * math.hypot(*second), 1e-9)
    return math.degrees(math.acos(min(max(cosine, -1), 1)))


def _is_cut(px: np.ndarray, size: tuple[int, ...]) -> bool:
    margin = EDGE_SHARE * min(size)
    return bool((px < margin).any() or (px > np.array(size) - 1 - margin).any())


def _stem_is_cut(outline: Outline, size: tuple[int, ...]) -> bool:
    """The network continues a cut stem well past the edge, so a top just at the edge is the top."""
    px, allowed = outline.stem.px, MAX_HIDDEN_SHARE * polylines.length(outline.stem.px)
    near_top = polylines.arc_lengths(px[::-1])[::-1] < allowed + 2 * EDGE_SHARE * min(size)
    return _is_cut(px[~near_top], size) or _is_cut(
        px[near_top] + [0, allowed + EDGE_SHARE * min(size)], size
    )


def _base_chord(midrib: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The direction from the collar to the angle point, fitted to all of the midrib between."""
    along, heights = polylines.arc_lengths(midrib), midrib @ up
    # An arch is flat on top, so its single highest point wanders.
    rise = np.average(along, weights=np.exp((heights - heights.max()) / 4))
    places = np.linspace(0, max(rise / 4, MIN_ANGLE_POINT_MM), 16)
    return np.polyfit(places, polylines.points_at(midrib, places), 1)[0]


def leaf_traits(
    midrib: np.ndarray, stem: np.ndarray, next_joint: np.ndarray, up: np.ndarray
) -> dict[str, Value]:
    collar, along, height = midrib[0], polylines.arc_lengths(midrib), polylines.length(stem)
    collar_height = float(polylines.nearest(stem, collar)[0])
    stretch_end = min(collar_height + STEM_DIRECTION_MM, height)
    below, above = polylines.points_at(
        stem, np.array([stretch_end - STEM_DIRECTION_MM, stretch_end])
    )
    highest = int((midrib @ up).argmax())
    angle_point, middle = polylines.points_at(
        midrib, np.array([max(along[highest] / 4, MIN_ANGLE_POINT_MM), along[-1] / 2])
    )
    # Level directions: away from the camera, and to its right.
    away, right = np.array([[0, up[2], -up[1]], [1, 0, 0] - up[0] * up]) @ (middle - collar)
    corners = np.array(
        [
            collar,
            angle_point,
            midrib[highest] if along[highest] > MIN_ANGLE_POINT_MM else angle_point,
            midrib[-1],
        ]
    )
    return {
        "length_mm": along[-1],
        "angle_deg": _angle_deg(above - below, _base_chord(midrib, up)),
        "azimuth_deg": math.degrees(math.atan2(away, right)) % 360,
        "collar_height_mm": collar_height,
        "paper_length_mm": polylines.length(corners),
        "paper_angle_deg": _angle_deg(next_joint - collar, angle_point - collar),
    }


def measure_leaves(
    outline: Outline, skeleton: Skeleton, size: tuple[int, ...], up: np.ndarray | None
) -> list[dict[str, Value]]:
    stem, leaves = skeleton.stem_mm, []
    for rank, (leaf, midrib) in enumerate(zip(outline.leaves, skeleton.leaves_mm, strict=True)):
        if isinstance(midrib, Missing):
            leaves.append(traits.all_missing(traits.LEAF, midrib))
            continue
        assert not isinstance(stem, Missing)
        higher = (
            other[0] for other in skeleton.leaves_mm[rank + 1 :] if not isinstance(other, Missing)
        )
        values = leaf_traits(
            midrib, stem, next(higher, stem[-1]), LEVEL_CAMERA_UP if up is None else up
        )
        if (
            probability("length", {**leaf.evidence, **skeleton.evidence[rank + 1]})
            < MIN_LENGTH_CONFIDENCE
        ):
            values = traits.all_missing(traits.LEAF, HIDDEN)
        elif _is_cut(leaf.px[: len(leaf.px) // 2], size):
            values = traits.all_missing(traits.LEAF, CUT)
        elif _is_cut(leaf.px, size):
            values |= {"length_mm": CUT, "paper_length_mm": CUT}
        if _is_cut(outline.stem.px[0], size):
            values["collar_height_mm"] = ROOT_CUT
        leaves.append(values)
    return leaves


def measure_plant(
    outline: Outline, skeleton: Skeleton, size: tuple[int, ...], up: np.ndarray | None
) -> dict[str, Value]:
    """`size` is the picture's width and height; `up` is None when gravity is not known."""
    stem, stem_px = skeleton.stem_mm, outline.stem.px
    is_cut, landmarks = _stem_is_cut(outline, size), outline.landmarks
    count: dict[str, Value] = {
        "leaf_count": CUT if is_cut else len(outline.leaves),
        "tassel": CUT if _is_cut(stem_px[-3], size) else landmarks.has_tassel,
    }
    if isinstance(stem, Missing):
        return traits.all_missing(traits.PLANT, stem) | count
    along = polylines.arc_lengths(stem)
    joints = [midrib[0] for midrib in skeleton.leaves_mm if not isinstance(midrib, Missing)]
    ear_height, flag_height = (
        traits.derive(lambda index: float(polylines.at_index(along, index)), landmark)
        for landmark in (landmarks.ear, landmarks.flag_collar)
    )
    if not isinstance(ear_height, Missing):
        joints.append(polylines.points_at(stem, ear_height))
    joints.sort(key=lambda joint: joint @ (stem[-1] - stem[0]))
    values: dict[str, Value] = {
        "height_mm": along[-1],
        "ear_height_mm": ear_height,
        "flag_leaf_height_mm": flag_height,
        "ear_ratio": traits.derive(lambda ear: ear / along[-1], ear_height),
        "lean_deg": NO_GRAVITY if up is None else _angle_deg(stem[-1] - stem[0], up),
        "distance_mm": stem[0, 2],
        "paper_height_mm": polylines.length(np.array([stem[0], *joints, stem[-1]])),
    }
    heights = ("height_mm", "ear_ratio", "paper_height_mm", "flag_leaf_height_mm")
    if is_cut:
        values |= dict.fromkeys(heights, CUT)
    elif (
        probability("height", {**outline.stem.evidence, **skeleton.evidence[0]})
        < MIN_HEIGHT_CONFIDENCE
    ):
        values |= dict.fromkeys(heights, UNFOLLOWED)
    if _is_cut(stem_px[0], size):
        values["ear_height_mm"] = ROOT_CUT
    return values | count
