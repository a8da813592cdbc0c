"""From a plant's outline to its skeleton in millimetres."""

from dataclasses import dataclass

import numpy as np

from calibration.rig import RectifiedPair
from edge.core import polylines, timing
from edge.core.traits import Missing
from edge.corn.depth.matching import Matches, fit_curves, match_along
from edge.corn.depth.view import StereoView, view_around
from edge.corn.detecting.outline import Outline
from edge.inference.runner import Runner

# PSMNet's scale, and the quantile of its disparities that is taken for a stem's. Where it misses a
# thin stem it gives the background. The first nearly always serves, at an eighth of the cost.
GUIDES = ((0.25, 0.85), (0.5, 0.65))
LEAF_REACH_MM, STEM_REACH_MM = 850.0, 600.0
MIN_DISPARITY_PX = 8.0  # further away, a tenth of a pixel is over 1% of the distance
GOOD_MATCH_PX = 0.6
MIN_MATCHED_SHARE = 0.25
MAX_DEPTH_ERROR_SHARE = 0.2  # of a leaf's length
# Standard deviations of depth: of a stem as shares of its length, and of a leaf.
STEM_LEAN, STEM_BOW = 0.25, 0.008
LEAF_TURN, COLLAR_DEPTH_MM = 0.8, 22.0
LEAF_BEND, NARROW_LEAF_BEND, LEAF_BEND_SPAN = 0.06, 0.5, 0.55

Curve = np.ndarray | Missing


@dataclass(frozen=True)
class Skeleton:
    """Curves in the left camera's frame, point for point with the outline's."""

    stem_mm: Curve
    leaves_mm: tuple[Curve, ...]

    @staticmethod
    def unknown(outline: Outline, reason: str) -> "Skeleton":
        return Skeleton(Missing(reason), (Missing(reason),) * len(outline.leaves))


@timing.stage("fitting curves")
def lift(
    runner: Runner,
    eyes: tuple[np.ndarray, np.ndarray],
    pair: RectifiedPair,
    outlines: list[Outline],
) -> list[Skeleton]:
    lines = [pair.left.points(outline.lines_px) for outline in outlines]
    skeletons: dict[int, Skeleton] = {}
    waiting = list(range(len(outlines)))
    for scale, quantile in GUIDES:
        if waiting:
            view = view_around(runner, eyes, pair, np.concatenate(lines).reshape(-1, 2), scale)
            skeletons |= {i: _lift_plant(view, outlines[i], lines[i], quantile) for i in waiting}
            waiting = [i for i in waiting if isinstance(skeletons[i].stem_mm, Missing)]
    return list(skeletons.values())


def _smooth_priors(along: np.ndarray, size: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`along` is (curves, points), and the others (curves, 1)."""
    along = along / scale
    return size[..., None] ** 2 * np.exp(-0.5 * (along[..., None] - along[:, None]) ** 2)


def _matched_shares(matches: Matches, fitted: np.ndarray) -> np.ndarray:
    agrees = np.abs(matches.disparity_px - fitted) < 2 * GOOD_MATCH_PX
    return (agrees & (matches.error_px < GOOD_MATCH_PX)).mean(1)


def _lift_plant(view: StereoView, outline: Outline, lines: np.ndarray, quantile: float) -> Skeleton:
    pair, stem, leaves = view.pair, lines[0], lines[1:]
    constant = pair.depth_times_disparity

    def disparities_within(disparity: float, reach_mm: float) -> tuple[float, float]:
        depth = constant / disparity
        reach_mm = min(reach_mm, outline.size_px * depth / pair.left.focal_px, depth / 2.5)
        return constant / (depth + reach_mm), constant / (depth - reach_mm)

    rough = float(np.quantile(view.rough_disparity(stem[None]), quantile))
    if rough < MIN_DISPARITY_PX:
        return Skeleton.unknown(outline, "too far away for stereo")
    matches = match_along(view, stem[None], *disparities_within(rough, STEM_REACH_MM))
    level = float(np.median(matches.disparity_px))
    px_per_mm = level**2 / constant  # of disparity, for a millimetre of depth
    mm_per_px = constant / level / pair.left.focal_px
    along = polylines.arc_lengths(stem) * mm_per_px
    prior = 4 + _stem_prior(along) * px_per_mm**2
    stem_disparity = level + fit_curves(matches.disparity_px - level, matches.error_px, prior)[0][0]
    if _matched_shares(matches, stem_disparity)[0] < MIN_MATCHED_SHARE:
        return Skeleton.unknown(outline, "the stem does not match between the eyes")

    collars = np.interp(polylines.nearest(stem, leaves[:, 0])[0] * mm_per_px, along, stem_disparity)
    matches = match_along(view, leaves, *disparities_within(level, LEAF_REACH_MM), collars)
    sideways = polylines.unit(stem[-1] - stem[0])[::-1] * [1, -1]
    priors = _leaf_priors(leaves * mm_per_px, sideways) * px_per_mm**2
    changes, errors = fit_curves(matches.disparity_px - collars[:, None], matches.error_px, priors)
    disparities = collars[:, None] + changes
    midribs = pair.triangulate(leaves, disparities)
    sure = errors.max(1) / px_per_mm < MAX_DEPTH_ERROR_SHARE * polylines.arc_lengths(midribs)[:, -1]
    sure &= _matched_shares(matches, disparities) >= MIN_MATCHED_SHARE / 2
    unmatched = Missing("the leaf does not match between the eyes")
    return Skeleton(
        pair.triangulate(stem, stem_disparity),
        tuple(midrib if good else unmatched for midrib, good in zip(midribs, sure, strict=True)),
    )


def _stem_prior(along_mm: np.ndarray) -> np.ndarray:
    """How a stem's depth may vary, in mm²: it leans, and bows a little."""
    lean, height = STEM_LEAN * (along_mm - along_mm.mean()), along_mm[None, -1:]
    return np.outer(lean, lean) + _smooth_priors(along_mm[None], STEM_BOW * height, height / 3)


def _leaf_priors(flat_mm: np.ndarray, sideways: np.ndarray) -> np.ndarray:
    """How each leaf's depth may vary from its collar's, in mm².

    A leaf keeps near one plane through the stem, so depth mostly follows its sideways reach.
    The narrower it looks, the more it points at the camera and the less that reach tells.
    """
    along = polylines.arc_lengths(flat_mm)
    reach, size = (flat_mm - flat_mm[:, :1]) @ sideways, along[:, -1:]
    narrowness = 1 - np.minimum(np.ptp(reach, axis=1, keepdims=True) / (0.6 * size + 1), 1)
    bend = size * (LEAF_BEND + NARROW_LEAF_BEND * narrowness**2)
    bends = _smooth_priors(along, bend, LEAF_BEND_SPAN * size + 1)
    pinned = bends - bends[:, :1] - bends[..., :1] + bends[:, :1, :1]
    return LEAF_TURN**2 * reach[..., None] * reach[:, None] + pinned + COLLAR_DEPTH_MM**2
