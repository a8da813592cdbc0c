"""The front row of a crowded plot: found by depth, and shown to the network before a curtain."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from calibration.drift import fit_plane
from calibration.patches import grey
from edge.core import timing
from edge.core.images import rescale, sample
from edge.core.traits import Missing
from edge.corn.depth.curtain import draw_curtain
from edge.corn.depth.skeleton import Skeleton
from edge.corn.depth.view import StereoView
from edge.corn.detecting.outline import Outline
from edge.corn.detecting.passes import frame_plants, if_corn, run_pass
from edge.inference.runner import Runner

CROWDED_GAP_SHARE = 0.3  # of a plant's size: leaves interlock when stems stand nearer than this
MIN_ROW_PLANTS = 3  # any two lie on a line
ROW_PLANT_PX = 470  # larger than usual, so that stems lie several cells apart
ROW_HALF_WIDTH_MM = 250.0  # a third of the way to the next row
MAX_ROW_SLOPE = 1.0  # a row may run at up to 45° to the picture
GRID_PX = 24  # over which a lens bends by less than a twentieth of a pixel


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
    return Row(fit_plane(px, disparity, outlier=1, stiffness=1e5), members)


@timing.stage("curtain")
def _behind_curtain(
    view: StereoView, row: Row, origin: np.ndarray, scale: float, left: np.ndarray
) -> np.ndarray:
    """`left` is the left eye from this corner on, at this scale."""
    pair, (height, width) = view.pair, left.shape[:2]
    # Lenses bend slowly, so a coarse grid is mapped and the rest interpolated. It has a rim, since
    # resizing holds its edges.
    grid = (np.indices((width // GRID_PX + 3, height // GRID_PX + 3)).T - 0.5) * GRID_PX
    px = pair.left.points(grid / scale - 0.5 + origin)
    disparity = row.disparity(px)
    partners = (view.in_raw_right(px - disparity[..., None] * [1, 0]) + 0.5) * scale - 0.5
    partners = cv2.resize(partners.astype(np.float32), None, fx=GRID_PX, fy=GRID_PX)
    right = sample(
        rescale(grey(view.eyes[1]), scale), partners[GRID_PX:, GRID_PX:][:height, :width]
    )
    # A portrait camera's disparity runs down its pictures.
    turns, usual = round(np.arctan2(*pair.left.turn[0, 1::-1]) / (np.pi / 2)), disparity.mean()
    left, right = np.rot90(left, turns), np.rot90(right, turns)
    curtained = draw_curtain(left, right, usual * scale, pair.depth_times_disparity / usual)
    return np.rot90(curtained, -turns)


def pass_over_row(
    pose: Runner, view: StereoView, row: Row, known_roots_mm: np.ndarray
) -> list[Outline]:
    """The row's likely plants."""
    eye = view.pair.left
    corners, scale = frame_plants(row.outlines, view.eyes[0].shape[1::-1], ROW_PLANT_PX)
    with_curtain = partial(_behind_curtain, view, row, corners[0], scale)
    roots_px = eye.project(known_roots_mm)
    behind_mm = view.pair.depth_times_disparity * (
        1 / view.disparity_of(known_roots_mm) - 1 / row.disparity(roots_px)
    )
    roots_px = eye.raw_points(roots_px[np.abs(behind_mm) < ROW_HALF_WIDTH_MM])
    found = run_pass(pose, view.eyes[0], scale, corners, with_curtain, roots_px)
    return if_corn(found.outlines)
