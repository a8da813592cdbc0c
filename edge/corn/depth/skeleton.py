"""From plants' outlines to their skeletons in millimetres, all of a frame's at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.core import polylines, timing
from edge.core.traits import Missing
from edge.corn.confidence import Evidence, by_organ
from edge.corn.depth.matching import OUTLIER_PX, Matches, fit_curves, match_along
from edge.corn.depth.view import StereoView
from edge.corn.detecting.outline import Outline

LEAF_REACH_MM, STEM_REACH_MM = 850.0, 500.0  # how far either way of a stem's depth to search
GUIDE_QUANTILE = 0.8  # where PSMNet misses a thin stem, it gives the background
MIN_DISPARITY_PX = 8.0  # further away, a tenth of a pixel is over 1% of the distance
MIN_MATCHED_SHARE = 0.2  # of a stem's points; fewer match by chance
# Standard deviations of depth, as shares of an organ's length.
STEM_LEAN, STEM_BOW, LEAF_BEND = 0.25, 0.008, 0.04
LEAF_TURN = 0.8  # of its sideways reach
COLLAR_DEPTH_MM, ROOT_FROM_ROW_MM = 40.0, 50.0  # a sheath's width, and a drill's scatter

Curve = np.ndarray | Missing
RowDisparity = Callable[[np.ndarray], np.ndarray]  # at rectified pixels


@dataclass(frozen=True)
class Skeleton:
    """Curves in the left camera's frame, point for point with the outline's."""

    stem_mm: Curve
    leaves_mm: tuple[Curve, ...]
    evidence: tuple[Evidence, ...] = ()  # how well the stem and then each leaf matched

    @staticmethod
    def unknown(outline: Outline, reason: Missing) -> "Skeleton":
        return Skeleton(reason, (reason,) * len(outline.leaves))


def _smooth_priors(along: np.ndarray, size: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`along` is (curves, points), and the others (curves, 1)."""
    along = along / scale
    return size[..., None] ** 2 * np.exp(-0.5 * (along[..., None] - along[:, None]) ** 2)


def _agreement(matches: Matches, fitted: np.ndarray) -> np.ndarray:
    """Whether each point was matched clearly, and lies on its fitted curve."""
    return (np.abs(matches.disparity_px - fitted) < 2 * OUTLIER_PX) & (
        matches.error_px < OUTLIER_PX
    )


def _search_range(
    view: StereoView, disparity: np.ndarray, sizes_px: np.ndarray, reach_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    depth = view.pair.depth_times_disparity / disparity
    share = np.minimum(reach_mm / depth, (sizes_px / view.pair.left.focal_px).clip(max=0.4))
    return disparity / (1 + share), disparity / (1 - share)


def _units(view: StereoView, disparity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(organs, 1, 1): millimetres across a pixel, and the disparity of a millimetre of depth."""
    disparity = disparity.reshape(-1, 1, 1)
    return view.pair.baseline_mm / disparity, disparity**2 / view.pair.depth_times_disparity


@timing.stage("fitting curves")
def lift_stems(
    view: StereoView, outlines: list[Outline], row: RowDisparity | None = None
) -> list[Skeleton]:
    """Without their leaves. Where the row is known, roots are expected to stand in it."""
    lines = view.pair.left.points(np.array([outline.stem.px for outline in outlines]))
    rough = row(lines).mean(1) if row else np.quantile(view.guide.at(lines), GUIDE_QUANTILE, axis=1)
    sizes = np.array([outline.size_px for outline in outlines])
    searched = _search_range(view, rough.clip(MIN_DISPARITY_PX), sizes, STEM_REACH_MM)
    matches = match_along(view, lines, *searched)
    expected = row(lines) if row else np.median(matches.disparity_px, axis=1, keepdims=True)
    mm_per_px, px_per_mm = _units(view, expected.mean(1))
    along = polylines.arc_lengths(lines * mm_per_px)
    lean = STEM_LEAN / 3 * along if row else STEM_LEAN * (along - along[:, -1:] / 2)
    bows = _smooth_priors(along, STEM_BOW * along[:, -1:], along[:, -1:] / 3)
    priors = (lean[..., None] * lean[:, None] + bows + ROOT_FROM_ROW_MM**2) * px_per_mm**2
    disparities = (
        expected + fit_curves(matches.disparity_px - expected, matches.error_px, priors)[0]
    )
    agrees = _agreement(matches, disparities)
    clues = {
        "matched": agrees.mean(1),
        "root_matched": agrees[:, :12].mean(1),
        "top_matched": agrees[:, -12:].mean(1),
    }
    skeletons = []
    stems = view.pair.triangulate(lines, disparities.clip(1))
    for outline, stem, disparity, evidence in zip(
        outlines, stems, rough, by_organ(clues), strict=True
    ):
        if disparity < MIN_DISPARITY_PX:
            skeletons.append(Skeleton.unknown(outline, Missing("too far away for stereo")))
        elif evidence["matched"] < MIN_MATCHED_SHARE:
            unmatched = Missing("the stem does not match between the eyes")
            skeletons.append(Skeleton.unknown(outline, unmatched))
        else:
            skeletons.append(Skeleton(stem, (), (evidence,)))
    return skeletons


@timing.stage("fitting curves")
def lift_leaves(view: StereoView, outlines: list[Outline], stems: list[Skeleton]) -> list[Skeleton]:
    """Each leaf starts at the depth of its stem."""
    raw, collars, sideways, sizes = [], [], [], []
    for outline, skeleton in zip(outlines, stems, strict=True):
        if not isinstance(skeleton.stem_mm, Missing):
            stem, leaves = outline.stem.px, outline.lines_px[1:]
            places, along = polylines.nearest(stem, leaves[:, 0])[0], polylines.arc_lengths(stem)
            collars += list(np.interp(places, along, view.disparity_of(skeleton.stem_mm)))
            sideways += [polylines.unit(stem[-1] - stem[0])[::-1] * [1, -1]] * len(leaves)
            sizes += [outline.size_px] * len(leaves)
            raw += list(leaves)
    if not raw:
        return stems
    lines, starts = view.pair.left.points(np.array(raw)), np.array(collars)
    searched = _search_range(view, starts, np.array(sizes), LEAF_REACH_MM)
    matches = match_along(view, lines, *searched, starts)
    mm_per_px, px_per_mm = _units(view, starts)
    priors = _leaf_priors(lines * mm_per_px, np.array(sideways)) * px_per_mm**2
    changes, errors = fit_curves(matches.disparity_px - starts[:, None], matches.error_px, priors)
    disparities = (starts[:, None] + changes).clip(1)
    midribs, agrees = view.pair.triangulate(lines, disparities), _agreement(matches, disparities)
    lengths, flat = polylines.arc_lengths(midribs)[:, -1], polylines.arc_lengths(lines * mm_per_px)
    clues = {
        "matched": agrees.mean(1),
        "base_matched": agrees[:, :12].mean(1),
        "tip_matched": agrees[:, -12:].mean(1),
        "depth_error": np.log(errors.max(1) / px_per_mm[:, 0, 0] / (lengths + 1) + 1e-3),
        "foreshortening": np.log((lengths + 1) / (flat[:, -1] + 1)),
    }
    lifted, skeletons = iter(zip(midribs, by_organ(clues), strict=True)), []
    for outline, skeleton in zip(outlines, stems, strict=True):
        if outline.leaves and not isinstance(skeleton.stem_mm, Missing):
            curves, evidence = zip(*(next(lifted) for _ in outline.leaves), strict=True)
            skeleton = Skeleton(skeleton.stem_mm, curves, (*skeleton.evidence, *evidence))
        skeletons.append(skeleton)
    return skeletons


def _leaf_priors(flat_mm: np.ndarray, sideways: np.ndarray) -> np.ndarray:
    """How each leaf's depth may vary from its collar's, in mm².

    A leaf keeps near one plane through the stem, so depth mostly follows its sideways reach.
    """
    along = polylines.arc_lengths(flat_mm)
    reach, size = ((flat_mm - flat_mm[:, :1]) * sideways[:, None]).sum(2), along[:, -1:]
    bends = _smooth_priors(along, LEAF_BEND * size, size / 2 + 1)
    pinned = bends - bends[:, :1] - bends[..., :1] + bends[:, :1, :1]
    return LEAF_TURN**2 * reach[..., None] * reach[:, None] + pinned + COLLAR_DEPTH_MM**2
