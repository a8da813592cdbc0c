"""Disparity along organs: matched at full resolution, then fitted as one smooth curve each.

A blade seen edge-on is a few pixels wide, so a depth map read at single pixels often returns
the background. Here PSMNet only says where to search.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.core import timing
from edge.corn.depth.view import StereoView, strips
from edge.corn.detecting.keypoints import LEAF_CURVE

HALF_PATCH_PX, PATCH_ROWS = 6, np.array([-3.0, -1, 1, 3])  # about a blade's width
PATCH_WIDTH = 2 * HALF_PATCH_PX + 1
_NEARNESS = np.exp(-((np.arange(PATCH_WIDTH)[:, None] - HALF_PATCH_PX) ** 2 + PATCH_ROWS**2) / 50)
PATCH_COLOUR_SPREAD = 16.0  # grey levels by which a blade's colour varies in a patch
MAX_COLOUR_COST = 90  # summed over channels; beyond it a pixel shows something else
WEIGHT_TOTAL = 700  # times the largest cost, it fits 16 bits
STEP_COST, MAX_STEP_PX = 6.0, 2  # depth changes little from one point of an organ to the next
OUTLIER_PX = 0.6  # three times a good match's error


@dataclass(frozen=True)
class Matches:
    """Arrays of (organs, points)."""

    disparity_px: np.ndarray
    error_px: np.ndarray  # large where the organ runs along the rows, or shows in one eye only


def _planes(pixels: np.ndarray) -> list[np.ndarray]:
    """Each colour as (columns, rows * points), so that a shift along the rows is a slice."""
    return list(cv2.split(pixels.reshape(len(pixels), -1, 3)))


def _colour_gap(first: list[np.ndarray], other: list[np.ndarray]) -> np.ndarray:
    blue, green, red = map(cv2.absdiff, first, other)
    return cv2.add(cv2.add(blue, green), red)


def _costs(view: StereoView, points: np.ndarray, highest: np.ndarray, count: int) -> np.ndarray:
    """(points, count): how the eyes differ at each disparity up to a point's `highest`.

    Only pixels of the organ's colour count.
    """
    starts, width = points - [HALF_PATCH_PX, 0], PATCH_WIDTH
    patches = strips(view.eyes[0], view.pair.left.raw_points, starts, width, PATCH_ROWS)
    core = np.sort(patches[HALF_PATCH_PX - 1 : HALF_PATCH_PX + 2, 1:3].reshape(6, -1, 3), axis=0)
    middle = np.tile(core[2] // 2 + core[3] // 2, (width, len(PATCH_ROWS), 1, 1))
    left = _planes(patches)
    unlike = _colour_gap(left, _planes(middle)).reshape(-1, len(points))
    weights = np.exp(unlike * np.float32(-1 / 3 / PATCH_COLOUR_SPREAD))
    weights *= _NEARNESS.reshape(-1, 1).astype(np.float32)
    weights = (weights * (WEIGHT_TOTAL / weights.sum(0)) + 0.5).astype(np.uint16)

    # One strip per point holds the patch at every candidate, from the largest disparity down.
    reach = width + count - 1
    shifted = starts - np.outer(highest, [1, 0])
    other = _planes(strips(view.eyes[1], view.in_raw_right, shifted, reach, PATCH_ROWS))
    costs = np.empty((count, len(points)), np.uint16)
    for shift, cost in enumerate(costs[::-1]):
        gap = _colour_gap(left, [plane[shift : shift + width] for plane in other])
        gap = cv2.threshold(gap, MAX_COLOUR_COST, 0, cv2.THRESH_TRUNC)[1]
        np.einsum("kp,kp->p", gap.reshape(weights.shape).astype(np.uint16), weights, out=cost)
    return costs.T / np.float32(WEIGHT_TOTAL)


def _cheapest_paths(costs: np.ndarray) -> np.ndarray:
    """Viterbi over (organs, points, candidates), with a price on each change of disparity."""
    organs, points, candidates = costs.shape
    steps = np.arange(-MAX_STEP_PX, MAX_STEP_PX + 1)
    prices = np.float32(STEP_COST) * steps.astype(np.float32) ** 2
    totals = np.full((points, organs, candidates + 2 * MAX_STEP_PX), np.inf, np.float32)
    inner = totals[..., MAX_STEP_PX:-MAX_STEP_PX]
    inner[:] = costs.transpose(1, 0, 2)
    sources = np.moveaxis(sliding_window_view(totals, candidates, axis=2), 2, 1)
    for point in range(1, points):
        inner[point] += (sources[point - 1] + prices[:, None, None]).min(0)
    path, everyone = [inner[-1].argmin(1)], np.arange(organs)
    for options in sources[-2::-1]:
        path.append(path[-1] + steps[(options[:, everyone, path[-1]] + prices[:, None]).argmin(0)])
    return np.array(path[::-1]).T


@timing.stage("matching")
def match_along(
    view: StereoView, lines: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> Matches:
    """Match (organs, points, 2) lines, each between its own two disparities."""
    count = int((highest - lowest).max()) + 4
    candidates = lowest.astype(int)[:, None] - 1 + np.arange(count)
    tops = np.repeat(candidates[:, -1], lines.shape[1])
    costs = _costs(view, lines.reshape(-1, 2), tops, count).reshape(*lines.shape[:2], -1)
    costs += MAX_COLOUR_COST * (candidates > highest[:, None] + 2)[:, None]
    best = _cheapest_paths(costs).clip(1, count - 2)[..., None]
    # The path may pass beside a minimum where that saves it a step.
    around = np.take_along_axis(costs, best + np.arange(-1, 2), 2)
    best = (best + around.argmin(2, keepdims=True) - 1).clip(1, count - 2)
    before, at, after = np.moveaxis(np.take_along_axis(costs, best + np.arange(-1, 2), 2), 2, 0)
    curvature = np.maximum(before + after - 2 * at, 1e-3)
    disparity = (
        candidates[:, :1] + best[..., 0] + ((before - after) / (2 * curvature)).clip(-0.5, 0.5)
    )
    is_minimum = (at <= before) & (at <= after)
    error = np.where(is_minimum, 0.12 + 0.16 * at / curvature, 10.0)
    return Matches(disparity, error)


def fit_curves(values: np.ndarray, errors: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Robust Gaussian-process fits around zero.

    `values` and `errors` are (curves, points), and `priors` their covariances.
    """
    # The priors are smooth, so as many basis curves as an organ has voted points describe each.
    step = priors.shape[-1] // len(LEAF_CURVE)
    basis = priors[..., ::step]
    coupling = basis[:, ::step]
    coupling = coupling + 1e-6 * np.eye(coupling.shape[-1]) * coupling.max((1, 2), keepdims=True)
    across, variances = basis.transpose(0, 2, 1), errors**2 + 1
    for _ in range(5):
        weighted = across / variances[:, None]
        precision = coupling + weighted @ basis
        fitted = (basis @ np.linalg.solve(precision, weighted @ values[..., None]))[..., 0]
        variances = errors**2 * (1 + ((values - fitted) / OUTLIER_PX) ** 2) ** 2
    return fitted
