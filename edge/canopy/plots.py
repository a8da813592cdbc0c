"""Which points of a cloud belong to a plot's front row, and which are its tops."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.rig import StereoRig
from edge.canopy.cloud import NEAREST_MM
from edge.canopy.soil import Soil
from edge.canopy.tops import find_tops
from edge.core.polylines import unit
from edge.core.site import Plot
from edge.core.traits import Missing

MIN_PLOT_POINTS = 50  # about one seedling at 3 m
ROW_DEPTH_MM = 700.0  # less than the usual 760 mm from one row of corn to the next
MAX_SIDE_VIEW_DEG = 45.0  # looking down more steeply, a camera has no front row
EDGE_SHARE = 0.03  # of a top's distance: one this near the picture's edge may be cut off
NOTHING_STANDS = Missing("nothing stands in the plot")


@dataclass(frozen=True)
class Habit:
    """What sets the crops apart."""

    nearest_mm: float  # to the camera
    least_gap_mm: float  # between two tops
    placed_by_root: bool  # a plant is in the plot that holds its root, and else its top


CORN = Habit(nearest_mm=700, least_gap_mm=120, placed_by_root=True)
WHEAT = Habit(nearest_mm=NEAREST_MM, least_gap_mm=60, placed_by_root=False)


def _from_above(points_mm: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(points, 2): across the view, and away from the camera."""
    forward = np.array([0.0, 0, 1] if _is_side_view(up) else [0.0, 1, 0])
    across = unit(np.cross(forward, up))
    return points_mm @ np.c_[across, np.cross(up, across)]


def _is_side_view(up: np.ndarray) -> bool:
    return bool(abs(up[2]) < np.sin(np.radians(MAX_SIDE_VIEW_DEG)))


def _front_row(away_mm: np.ndarray, levels_mm: np.ndarray, roots_mm: np.ndarray) -> np.ndarray:
    """Around the nearer roots where plants were found, or else behind the nearest tall foliage."""
    if len(roots_mm):
        behind_mm = away_mm - np.quantile(roots_mm, 0.25)
        return (behind_mm > -ROW_DEPTH_MM) & (behind_mm < ROW_DEPTH_MM / 2)
    return away_mm < np.quantile(away_mm[levels_mm >= np.median(levels_mm)], 0.05) + ROW_DEPTH_MM


def _in_polygon(
    points_mm: np.ndarray, polygon: list[tuple[float, float]], rig: StereoRig
) -> np.ndarray:
    """A root below the picture counts as on its edge. The test is made without lens distortion."""
    lens, size = rig.left, np.array(rig.size)
    corners = np.array(polygon)[:, None].clip(0, size)
    outline = cv2.undistortPoints(corners, lens.matrix, lens.distortion, P=lens.matrix)
    mask = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [outline.round().astype(np.int32)], (1,))
    px = (points_mm / points_mm[:, 2:]) @ lens.matrix[:2].T
    columns, rows = px.clip(EDGE_SHARE * size, (1 - EDGE_SHARE) * size).astype(int).T
    return mask[rows, columns] > 0


def points_within(
    habit: Habit, plot: Plot | None, points_mm: np.ndarray, rig: StereoRig, soil: Soil | None
) -> np.ndarray:
    if plot is None or not len(points_mm):
        return points_mm
    places = points_mm
    if habit.placed_by_root and soil:
        places = points_mm - np.outer(soil.heights_mm(points_mm), soil.normal)
    near, far = plot.distance_mm or (0, np.inf)
    inside = (places[:, 2] > near) & (places[:, 2] <= far)
    if plot.polygon and inside.any():
        inside[inside] = _in_polygon(places[inside], plot.polygon, rig)
    return points_mm[inside]


def plot_tops(
    habit: Habit,
    points_mm: np.ndarray,
    plot: Plot | None,
    rig: StereoRig,
    up: np.ndarray,
    roots_mm: np.ndarray,
) -> np.ndarray | Missing:
    ground, levels = _from_above(points_mm, up), points_mm @ up
    if len(levels) and _is_side_view(up) and not (plot and plot.distance_mm):
        front = _front_row(ground[:, 1], levels, _from_above(roots_mm, up)[:, 1])
        points_mm, ground, levels = points_mm[front], ground[front], levels[front]
    if len(levels) < MIN_PLOT_POINTS:
        return NOTHING_STANDS
    tops = points_mm[find_tops(ground, levels, habit.least_gap_mm)]
    higher_px = rig.left.project(tops + EDGE_SHARE * tops[:, 2:] * up)
    # Those that are cut off are the tallest, so a few of them leave the median as it is.
    if ((higher_px < 0) | (higher_px > rig.size)).any(1).mean() >= 0.5:
        return Missing("the canopy's top is out of the picture")
    return tops
