"""From a plant's outline to its skeleton in millimetres."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration import drift
from calibration.rig import RectifiedPair, Window
from edge import polylines
from edge.corn.matching import Matches, StereoView, fit_curve, match_along
from edge.corn.outline import Outline
from edge.images import rescale, sample
from edge.inference import stereo
from edge.inference.networks import MAX_SEARCH_PX, PADDING_GREY, STEREO
from edge.inference.runner import Runner
from edge.traits import Missing

GUIDE_SCALE = 0.5
WINDOW_MARGIN_PX = 24
LEAF_REACH_MM, STEM_REACH_MM = 850.0, 600.0
MIN_DISPARITY_PX = 8.0  # further away, a tenth of a pixel is over 1% of the distance
GOOD_MATCH_PX = 0.6
MIN_MATCHED_SHARE = 0.25
MAX_DEPTH_ERROR_SHARE = 0.2  # of a leaf's length

Curve = np.ndarray | Missing


@dataclass(frozen=True)
class Skeleton:
    """Curves in the left camera's frame, point for point with the outline's."""

    stem_mm: Curve
    leaves_mm: tuple[Curve, ...]

    @staticmethod
    def unknown(outline: Outline, reason: str) -> "Skeleton":
        return Skeleton(Missing(reason), (Missing(reason),) * len(outline.leaves))


def guide_search_px(pair: RectifiedPair, nearest_mm: float) -> int:
    return min(STEREO.padded(pair.depth_times_disparity / nearest_mm * GUIDE_SCALE), MAX_SEARCH_PX)


def _view(
    runner: Runner,
    eyes: tuple[np.ndarray, np.ndarray],
    pair: RectifiedPair,
    window: Window,
    nearest_mm: float,
) -> StereoView:
    search = round(guide_search_px(pair, nearest_mm) / GUIDE_SCALE)
    wider = Window(window.left - search, window.top, window.width + search, window.height)
    left = pair.left.picture(eyes[0], window, PADDING_GREY)
    right = pair.right.picture(eyes[1], wider, PADDING_GREY)
    coarse = stereo.match(runner, rescale(left, GUIDE_SCALE), rescale(right, GUIDE_SCALE))
    guide = cv2.resize(coarse / np.float32(GUIDE_SCALE), left.shape[1::-1])
    offset = drift.row_offset(*drift.match_corners(left, right, search - guide))
    return StereoView(left, drift.remove_row_offset(right, offset), guide)


def lift(
    runner: Runner,
    eyes: tuple[np.ndarray, np.ndarray],
    pair: RectifiedPair,
    outlines: list[Outline],
    nearest_mm: float,
) -> list[Skeleton]:
    """PSMNet runs once, on the box around all the plants."""
    lines = [
        pair.left.points(np.array([organ.px for organ in (o.stem, *o.leaves)])) for o in outlines
    ]
    points = np.concatenate(lines).reshape(-1, 2).clip(0, eyes[0].shape[1::-1])
    origin = points.min(0).astype(int) - WINDOW_MARGIN_PX
    size = (points.max(0) + WINDOW_MARGIN_PX - origin).astype(int) // 4 * 4
    view = _view(runner, eyes, pair, Window(*origin.tolist(), *size.tolist()), nearest_mm)
    return [_lift_plant(view, pair, origin, o, own) for o, own in zip(outlines, lines, strict=True)]


def _smooth_prior(along: np.ndarray, size: float, scale: float) -> np.ndarray:
    return size**2 * np.exp(-0.5 * ((along[:, None] - along) / scale) ** 2)


def _matched_share(matches: Matches, index: int, fitted: np.ndarray) -> float:
    agrees = np.abs(matches.disparity_px[index] - fitted) < 2 * GOOD_MATCH_PX
    return float((agrees & (matches.error_px[index] < GOOD_MATCH_PX)).mean())


def _lift_plant(
    view: StereoView, pair: RectifiedPair, origin: np.ndarray, outline: Outline, lines: np.ndarray
) -> Skeleton:
    constant, stem, leaves = pair.depth_times_disparity, lines[0], lines[1:]

    def disparities_within(disparity: float, reach_mm: float) -> tuple[float, float]:
        depth = constant / disparity
        reach_mm = min(reach_mm, outline.size_px * depth / pair.left.focal_px, depth / 2.5)
        return constant / (depth + reach_mm), constant / (depth - reach_mm)

    # Where the guide misses a thin stem it gives the background, which is always further away.
    rough = float(np.quantile(sample(view.guide, stem[None] - origin), 0.65))
    if rough < MIN_DISPARITY_PX:
        return Skeleton.unknown(outline, "too far away for stereo, or the eyes are swapped")
    matches = match_along(view, stem[None] - origin, *disparities_within(rough, STEM_REACH_MM))
    level = float(np.median(matches.disparity_px))
    px_per_mm = level**2 / constant  # of disparity, for a millimetre of depth
    mm_per_px = constant / level / pair.left.focal_px
    along = polylines.arc_lengths(stem) * mm_per_px
    lean = 0.25 * px_per_mm * (along - along.mean())
    prior = (
        4
        + np.outer(lean, lean)
        + _smooth_prior(along, 0.015 * along[-1] * px_per_mm, along[-1] / 3)
    )
    stem_disparity = (
        level + fit_curve(matches.disparity_px[0] - level, matches.error_px[0], prior)[0]
    )
    if _matched_share(matches, 0, stem_disparity) < MIN_MATCHED_SHARE:
        return Skeleton.unknown(outline, "the stem does not match between the eyes")

    joints = [polylines.nearest(stem, leaf[0])[0] * mm_per_px for leaf in leaves]
    collars = np.interp(joints, along, stem_disparity)
    matches = match_along(view, leaves - origin, *disparities_within(level, LEAF_REACH_MM), collars)
    sideways = polylines.unit(stem[-1] - stem[0])[::-1] * [1, -1]
    curves: list[Curve] = []
    for index, (leaf, collar) in enumerate(zip(leaves, collars, strict=True)):
        prior = _leaf_prior(leaf * mm_per_px, sideways) * px_per_mm**2
        change, error = fit_curve(
            matches.disparity_px[index] - collar, matches.error_px[index], prior
        )
        midrib = pair.triangulate(leaf, collar + change)
        unsure = error.max() / px_per_mm > MAX_DEPTH_ERROR_SHARE * polylines.length(midrib)
        if unsure or _matched_share(matches, index, collar + change) < MIN_MATCHED_SHARE / 2:
            curves.append(Missing("the leaf does not match between the eyes"))
        else:
            curves.append(midrib)
    return Skeleton(pair.triangulate(stem, stem_disparity), tuple(curves))


def _leaf_prior(flat_mm: np.ndarray, sideways: np.ndarray) -> np.ndarray:
    """How a leaf's depth may vary from its collar's, in mm².

    A leaf keeps near one plane through the stem, so depth mostly follows its sideways reach.
    The narrower it looks, the more it points at the camera and the less that reach tells.
    """
    along = polylines.arc_lengths(flat_mm)
    reach = (flat_mm - flat_mm[0]) @ sideways
    narrowness = 1 - min(np.ptp(reach) / (0.6 * along[-1] + 1), 1)
    bends = _smooth_prior(along, along[-1] * (0.06 + 0.5 * narrowness**2), 0.4 * along[-1] + 1)
    pinned = bends - bends[:1] - bends[:, :1] + bends[0, 0]
    return 0.8**2 * np.outer(reach, reach) + pinned + 5.0**2
