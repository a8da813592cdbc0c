"""The front row of a crowded plot: found by depth, and shown to the network before a curtain."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.traits import Missing
from edge.corn.depth.curtain import FADE_MM, depth_levels, draw_curtain
from edge.corn.depth.skeleton import Skeleton
from edge.corn.depth.view import StereoView
from edge.corn.detecting.outline import Outline
from edge.corn.detecting.passes import frame_plants, if_corn, start_pass
from edge.inference.disparity import disparity_in
from edge.inference.networks import STEREO
from edge.inference.runner import Runner

CROWDED_GAP_SHARE = 0.3  # of a plant's size: leaves interlock when stems stand nearer than this
MIN_ROW_PLANTS = 3  # any two lie on a line
MIN_ROW_CONFIDENCE = 0.5  # behind the curtain, a faint stem is more likely an echo than a plant
ROW_PLANT_PX = 470  # larger than usual, so that stems lie several cells apart
ROW_HALF_WIDTH_MM = 250.0  # a third of the way to the next row
MAX_ROW_SLOPE = 1.0  # a row may run at up to 45° to the picture
STEREO_DETAIL = 1.6  # PSMNet's scale over SlimPose's: at less, stems melt into their leaves
MAX_STEREO_PIXELS = 1.2e6  # about 40 GFLOP


@dataclass(frozen=True)
class Row:
    plane: np.ndarray  # the stems' disparity is a x + b y + c, in rectified pixels
    outlines: list[Outline]

    def disparity(self, rectified_px: np.ndarray) -> np.ndarray:
        return (rectified_px @ self.plane[:2] + self.plane[2]).clip(1)


def is_crowded(outlines: list[Outline]) -> bool:
    middles = np.array([plant.stem.px.mean(0) for plant in outlines]).reshape(-1, 2)
    gaps = np.abs(middles[:, None, 0] - middles[:, 0]) + np.diag([np.inf] * len(middles))
    sizes = np.array([plant.size_px for plant in outlines])
    return bool((gaps.min(1, initial=np.inf) < CROWDED_GAP_SHARE * sizes).sum() >= MIN_ROW_PLANTS)


def _nearest_line(places_mm: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which of these x, z lie on the line that has most of them on it and fewest before it."""
    slopes = np.linspace(-MAX_ROW_SLOPE, MAX_ROW_SLOPE, 41)[:, None, None]
    across, away = np.moveaxis(places_mm - places_mm[:, None], 2, 0)
    behind = (away - slopes * across) / ROW_HALF_WIDTH_MM
    scores = (np.exp(-2 * behind**2) - (behind < -1.5)) @ weights - np.abs(slopes[..., 0])
    return np.abs(behind[np.unravel_index(scores.argmax(), scores.shape)]) < 1


def find_front_row(view: StereoView, plants: list[tuple[Outline, Skeleton]]) -> Row | None:
    """None unless the plants that have a distance crowd each other."""
    outlines = [outline for outline, stem in plants if not isinstance(stem.stem_mm, Missing)]
    if not is_crowded(outlines):
        return None
    stems_mm = np.array([s.stem_mm for _, s in plants if not isinstance(s.stem_mm, Missing)])
    confidences = np.array([plant.stem.confidence for plant in outlines])
    in_row = _nearest_line(stems_mm[:, : stems_mm.shape[1] // 2, ::2].mean(1), confidences)
    members = [plant for plant, inside in zip(outlines, in_row, strict=True) if inside]
    px = view.pair.left.points(np.array([plant.stem.px for plant in members])).reshape(-1, 2)
    disparity = view.disparity_of(stems_mm[in_row].reshape(-1, 3))
    design, weights = np.c_[px - px.mean(0), np.ones(len(px))], np.ones(len(px))
    for _ in range(4):
        # Stems that are bunched together must not swing the plane.
        normal = design.T * weights @ design + np.diag([1e5, 1e5, 0])
        fit = np.linalg.solve(normal, design.T * weights @ disparity)
        weights = 1 / (1 + (disparity - design @ fit) ** 2)
    return Row(np.array([*fit[:2], fit[2] - fit[:2] @ px.mean(0)]), members)


def _depth_behind(
    stereo: Runner, view: StereoView, row: Row, px: np.ndarray, scale: float
) -> np.ndarray:
    """How far behind the row each of a grid of rectified pixels lies, in millimetres."""
    rim = np.vstack([px[0], px[-1], px[:, 0], px[:, -1]])
    box, constant = np.array([rim.min(0), rim.max(0) + 1]), view.pair.depth_times_disparity
    depths = constant / row.disparity(rim)
    # From beyond the next row, to as far forward as leaves reach.
    searched = (
        constant / (depths.max() + 3 * FADE_MM[1]),
        constant / max(depths.min() - FADE_MM[1], FADE_MM[1]),
    )
    planes = max((searched[1] - searched[0]) / STEREO.side_multiple, 1)
    affordable = (MAX_STEREO_PIXELS / np.ptp(box, axis=0).prod() / planes) ** 0.5
    detail, row_offset = (
        min(STEREO_DETAIL * scale, affordable, 1),
        view.row_offset @ [*box.mean(0), 1],
    )
    fine = disparity_in(stereo, view.eyes, view.pair, box, detail, searched, row_offset)
    # What lies beyond the narrow search matches by chance, but the guide knows it to be far.
    is_far = cv2.dilate(view.guide.at(px), np.ones((15, 15), np.uint8)) < searched[0]
    return constant / np.where(is_far, 1, fine.at(px).clip(1)) - constant / row.disparity(px)


def pass_over_row(
    pose: Runner, stereo: Runner, view: StereoView, row: Row, known_roots_mm: np.ndarray
) -> list[Outline]:
    """The row's likely plants."""
    eye, (corners, scale) = (
        view.pair.left,
        frame_plants(row.outlines, view.eyes[0].shape[1::-1], ROW_PLANT_PX),
    )

    def with_curtain(image: np.ndarray) -> np.ndarray:
        # Lenses bend slowly, so a coarse grid is rectified and the rest interpolated.
        cells = np.maximum(np.array(image.shape[1::-1]) // 8, 1)
        grid = (np.indices(cells).T + 0.5) * image.shape[1::-1] / cells / scale - 0.5 + corners[0]
        px = cv2.resize(eye.points(grid).astype(np.float32), image.shape[1::-1])
        return draw_curtain(image, depth_levels(_depth_behind(stereo, view, row, px, scale)))

    roots_px = eye.project(known_roots_mm)
    behind_mm = view.pair.depth_times_disparity * (
        1 / view.disparity_of(known_roots_mm) - 1 / row.disparity(roots_px)
    )
    roots_px = eye.raw_points(roots_px[np.abs(behind_mm) < ROW_HALF_WIDTH_MM])
    found = start_pass(pose, view.eyes[0], scale, corners, with_curtain)(roots_px)
    return [p for p in if_corn(found.outlines) if p.stem.confidence >= MIN_ROW_CONFIDENCE]
