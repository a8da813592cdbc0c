"""Traits of a skeleton. edge/core/traits.py defines each of them."""

import numpy as np

from edge.core import polylines, traits
from edge.core.traits import NO_GRAVITY, Missing, Value
from edge.corn.confidence import LIKELY_CONFIDENCE, SURE_CONFIDENCE, by_organ, probability
from edge.corn.depth.skeleton import Skeleton
from edge.corn.detecting.outline import Outline

STEM_DIRECTION_MM, MIN_ANGLE_POINT_MM = 150.0, 50.0  # from the angle's definition
EDGE_SHARE = 0.008  # of the picture's shorter side: an organ this near the edge may go on
LEVEL_CAMERA_UP = np.array([0.0, -1.0, 0.0])
CUT = Missing("cut by the picture's edge")
HIDDEN = Missing("the leaf cannot be followed from one stem to its tip")
UNFOLLOWED = Missing("the stem cannot be followed from its root to its own top")
ROOT_CUT = Missing("the root is outside the picture")


def _angle_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = (polylines.unit(first) * polylines.unit(second)).sum(-1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def _is_cut(px: np.ndarray, size: tuple[int, ...]) -> bool:
    margin = EDGE_SHARE * min(size)
    return bool((px < margin).any() or (px > np.array(size) - 1 - margin).any())


def leaf_traits(midribs: np.ndarray, stem: np.ndarray, up: np.ndarray) -> list[dict[str, float]]:
    """`midribs` is (leaves, points, 3), from the lowest up."""
    collars, along = midribs[:, 0], polylines.arc_lengths(midribs)
    collar_heights = polylines.nearest(stem, collars)[0]
    stretch_ends = np.minimum(collar_heights + STEM_DIRECTION_MM, polylines.length(stem))
    below, above = polylines.points_at(stem, stretch_ends - [[STEM_DIRECTION_MM], [0]])
    rises = np.take_along_axis(along, (midribs @ up).argmax(1, keepdims=True), 1)
    # The paper's four points, and then the middle.
    places = np.c_[0 * rises, (rises / [4, 1]).clip(MIN_ANGLE_POINT_MM), along[:, -1:] / [1, 2]]
    points = polylines.points_at(midribs, places) - collars[:, None]
    # Level directions: away from the camera, and to its right.
    away, right = np.array([[0, up[2], -up[1]], [1, 0, 0] - up[0] * up]) @ points[:, -1].T
    # The chord to the angle point is fitted to all of the midrib that it spans.
    shares = np.linspace(0, 1, 16)
    chords = (shares - 0.5) @ polylines.points_at(midribs, np.outer(places[:, 1], shares))
    next_joints = np.vstack([collars[1:], stem[-1]])
    return by_organ(
        {
            "length_mm": along[:, -1],
            "angle_deg": _angle_deg(above - below, chords),
            "azimuth_deg": np.degrees(np.arctan2(away, right)) % 360,
            "collar_height_mm": collar_heights,
            "paper_length_mm": polylines.arc_lengths(points[:, :4])[:, -1],
            "paper_angle_deg": _angle_deg(next_joints - collars, points[:, 1]),
        }
    )


def measure_leaves(
    outline: Outline, skeleton: Skeleton, size: tuple[int, ...], up: np.ndarray | None
) -> list[dict[str, Value]]:
    if isinstance(stem := skeleton.stem_mm, Missing):
        return [traits.all_missing(traits.LEAF, stem)] * len(outline.leaves)
    if not outline.leaves:
        return []
    measured = leaf_traits(
        np.array(skeleton.leaves_mm), stem, LEVEL_CAMERA_UP if up is None else up
    )
    unrooted = {"collar_height_mm": ROOT_CUT} if _is_cut(outline.stem.px[0], size) else {}
    leaves = []
    for leaf, found in zip(outline.leaves, measured, strict=True):
        values: dict[str, Value] = {**found}
        if leaf.confidence < SURE_CONFIDENCE:
            values = traits.all_missing(traits.LEAF, HIDDEN)
        elif _is_cut(leaf.px[: len(leaf.px) // 2], size):
            values = traits.all_missing(traits.LEAF, CUT)
        elif _is_cut(leaf.px, size):
            values |= {"length_mm": CUT, "paper_length_mm": CUT}
        leaves.append(values | unrooted)
    return leaves


def measure_plant(
    outline: Outline, skeleton: Skeleton, size: tuple[int, ...], up: np.ndarray | None
) -> dict[str, Value]:
    """`size` is the picture's width and height; `up` is None when gravity is not known."""
    stem, stem_px = skeleton.stem_mm, outline.stem.px
    # The network continues a cut stem well past the edge, so a top just at the edge is the top.
    is_cut, landmarks = _is_cut(stem_px[:-1], size), outline.landmarks
    count: dict[str, Value] = {
        "leaf_count": CUT if is_cut else len(outline.leaves),
        "tassel": CUT if _is_cut(stem_px[-3], size) else landmarks.has_tassel,
    }
    if isinstance(stem, Missing):
        return traits.all_missing(traits.PLANT, stem) | count
    along = polylines.arc_lengths(stem)
    joints = [midrib[0] for midrib in skeleton.leaves_mm]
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
        "lean_deg": NO_GRAVITY if up is None else float(_angle_deg(stem[-1] - stem[0], up)),
        "distance_mm": stem[0, 2],
        "paper_height_mm": polylines.length(np.array([stem[0], *joints, stem[-1]])),
    }
    heights = ("height_mm", "ear_ratio", "paper_height_mm", "flag_leaf_height_mm")
    if is_cut:
        values |= dict.fromkeys(heights, CUT)
    elif probability("height", {**outline.stem.evidence, **skeleton.evidence}) < LIKELY_CONFIDENCE:
        values |= dict.fromkeys(heights, UNFOLLOWED)
    if _is_cut(stem_px[0], size):
        values["ear_height_mm"] = ROOT_CUT
    return values | count
