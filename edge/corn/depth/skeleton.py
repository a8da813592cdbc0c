"""From plants' outlines to their skeletons in millimetres, all of a frame's at once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from edge.core import polylines, timing
from edge.core.traits import Missing
from edge.corn.confidence import Evidence, by_organ
from edge.corn.depth.matching import OUTLIER_PX, Matches, fit_curves, match_along
from edge.corn.depth.view import StereoView
from edge.corn.detecting.outline import Outline

REACH_MM = 700.0  # how far a leaf reaches, or a stem leans, toward the camera or away
GUIDE_QUANTILE = 0.8  # where PSMNet misses a thin stem, it gives the background
MIN_DISPARITY_PX = 8.0  # further away, a tenth of a pixel is over 1% of the distance
MIN_MATCHED_SHARE = 0.2  # of a stem's points; fewer match by chance
MAX_UNLIKE_SHARE = 0.15  # of its row's height: a stunted plant is doubted no more than this
# Standard deviations of an organ's depth, before it is matched.
STEM_LEAN, STEM_BOW, LEAF_BEND = 0.25, 0.008, 0.04  # of its length
LEAF_TURN = 0.8  # of its sideways reach, since a leaf keeps near one plane through the stem
OFFSET_MM = 25.0  # of all of it: about a stem's width, or a drill's scatter

RowDisparity = Callable[[np.ndarray], np.ndarray]  # at rectified pixels


@dataclass(frozen=True)
class Skeleton:
    """Curves in the left camera's frame, point for point with the outline's."""

    stem_mm: np.ndarray | Missing
    leaves_mm: tuple[np.ndarray, ...] = ()  # none without a stem
    evidence: Evidence = field(default_factory=dict)  # for the stem's height


def _match(view: StereoView, lines: np.ndarray, rough: np.ndarray, sizes_px: list) -> Matches:
    """Within a plant's reach of these disparities. A young one reaches as far as its size."""
    share = np.minimum(
        REACH_MM * rough / view.pair.depth_times_disparity,
        np.divide(sizes_px, view.pair.left.focal_px).clip(max=0.4),
    )
    return match_along(view, lines, rough / (1 + share), rough / (1 - share))


def _fitted(
    view: StereoView,
    matches: Matches,
    expected: np.ndarray,
    along_px: np.ndarray,
    tilt_px: np.ndarray,
    bend: float,
) -> np.ndarray:
    """Disparities of organs that may shift, tilt and bend away from the expected ones."""
    size_px, usual = along_px[:, -1:, None] + 1, expected.mean(1)[:, None, None]
    apart = (along_px[..., None] - along_px[:, None]) / size_px
    depth_px2 = (
        (OFFSET_MM * usual / view.pair.baseline_mm) ** 2
        + tilt_px[..., None] * tilt_px[:, None]
        + (bend * size_px) ** 2 * np.exp(-2 * apart**2)
    )
    priors = depth_px2 * (usual / view.pair.left.focal_px) ** 2
    changes = fit_curves(matches.disparity_px - expected, matches.error_px, priors)
    return (expected + changes).clip(1)


@timing.stage("fitting curves")
def lift_stems(
    view: StereoView, outlines: list[Outline], row: RowDisparity | None = None
) -> list[Skeleton]:
    """Without their leaves. Where the row is known, roots are expected to stand in it."""
    lines = view.pair.left.points(np.array([outline.stem.px for outline in outlines]))
    rough = row(lines).mean(1) if row else np.quantile(view.guide.at(lines), GUIDE_QUANTILE, axis=1)
    matches = _match(view, lines, rough.clip(MIN_DISPARITY_PX), [o.size_px for o in outlines])
    expected = row(lines) if row else np.median(matches.disparity_px, 1, keepdims=True)
    along = polylines.arc_lengths(lines)
    lean = STEM_LEAN / 3 * along if row else STEM_LEAN * (along - along[:, -1:] / 2)
    disparities = _fitted(view, matches, expected, along, lean, STEM_BOW)
    misses = np.abs(matches.disparity_px - disparities)
    matched = ((misses < 2 * OUTLIER_PX) & (matches.error_px < OUTLIER_PX)).mean(1)
    stems = view.pair.triangulate(lines, disparities)
    # A height that differs from its row's has often taken another plant's top.
    heights = np.log(polylines.arc_lengths(stems)[:, -1] + 1)
    unlike = np.abs(heights - np.median(heights)).clip(max=MAX_UNLIKE_SHARE) * bool(row)

    def judged(stem: np.ndarray, disparity: float, evidence: Evidence) -> Skeleton:
        if disparity < MIN_DISPARITY_PX:
            return Skeleton(Missing("too far away for stereo"))
        if evidence["matched"] < MIN_MATCHED_SHARE:
            return Skeleton(Missing("the stem does not match between the eyes"))
        return Skeleton(stem, evidence=evidence)

    return list(map(judged, stems, rough, by_organ({"matched": matched, "unlike": unlike})))


@timing.stage("fitting curves")
def lift(
    view: StereoView, outlines: list[Outline], row: RowDisparity | None = None
) -> list[Skeleton]:
    """Each leaf starts at the depth of its stem."""
    skeletons = lift_stems(view, outlines, row) if outlines else []
    raw, collars, sideways, sizes = [], [], [], []
    for outline, skeleton in zip(outlines, skeletons, strict=True):
        if not isinstance(skeleton.stem_mm, Missing):
            stem, leaves = outline.stem.px, outline.lines_px[1:]
            places, along = polylines.nearest(stem, leaves[:, 0])[0], polylines.arc_lengths(stem)
            collars += list(np.interp(places, along, view.disparity_of(skeleton.stem_mm)))
            sideways += [polylines.unit(stem[-1] - stem[0])[::-1] * [1, -1]] * len(leaves)
            sizes += [outline.size_px] * len(leaves)
            raw += list(leaves)
    if not raw:
        return skeletons
    lines, starts = view.pair.left.points(np.array(raw)), np.array(collars)
    matches, along = _match(view, lines, starts, sizes), polylines.arc_lengths(lines)
    turn = LEAF_TURN * np.einsum("lpa,la->lp", lines - lines[:, :1], sideways)
    disparities = _fitted(view, matches, starts[:, None], along, turn, LEAF_BEND)
    midribs = iter(view.pair.triangulate(lines, disparities))
    return [
        skeleton
        if isinstance(skeleton.stem_mm, Missing)
        else replace(skeleton, leaves_mm=tuple(islice(midribs, len(outline.leaves))))
        for outline, skeleton in zip(outlines, skeletons, strict=True)
    ]
