"""Disparity along organs: matched at full resolution, then fitted as one smooth curve each.

A blade seen edge-on is a few pixels wide, so a depth map read at single pixels often returns
the background. Here PSMNet only says where to look.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.images import sample

_PATCH = np.stack(np.meshgrid(np.arange(-6.0, 7), np.arange(-3.0, 4, 2)), -1)  # (rows, columns, xy)
PATCH_COLOUR_SPREAD = 22.0
MAX_COLOUR_COST = 90.0  # summed over channels; beyond it a pixel shows something else
GUIDE_COST, GUIDE_REACH_PX = 6.0, 4.0
STEP_COST = 3.0
MAX_STEP_PX = 2
OUTLIER_PX = 0.6


@dataclass(frozen=True)
class StereoView:
    """Rectified pictures around the plants. `right` starts `search_px` further left."""

    left: np.ndarray
    right: np.ndarray
    guide: np.ndarray  # PSMNet's disparity for `left`

    @property
    def search_px(self) -> int:
        return self.right.shape[1] - self.left.shape[1]


@dataclass(frozen=True)
class Matches:
    """Arrays of (organs, points)."""

    disparity_px: np.ndarray
    error_px: np.ndarray  # large where the organ runs along the rows, or shows in one eye only


def _costs(view: StereoView, points: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """(points, candidates): how unlike the two eyes look, counting pixels of the organ's colour."""
    count, (rows, columns) = len(points), _PATCH.shape[:2]
    own = sample(view.left, (points[:, None, None] + _PATCH).reshape(count, -1, 2))
    own = own.reshape(count, rows, columns, 3)
    middle = np.median(
        own[:, 1:3, columns // 2 - 1 : columns // 2 + 2].reshape(count, -1, 3), axis=1
    )
    unlike = np.abs(own - middle[:, None, None].astype(np.float32)).mean(-1)
    nearness = np.exp(-(_PATCH**2).sum(-1) / 50).astype(np.float32)
    weights = (np.exp(-unlike / PATCH_COLOUR_SPREAD) * nearness).reshape(count, -1)
    weights /= weights.sum(1, keepdims=True)

    # One strip per point holds the patch at every candidate, from the largest disparity down.
    xs = (
        np.arange(columns + len(candidates) - 1) + _PATCH[0, 0, 0] + view.search_px - candidates[-1]
    )
    strip = np.stack(np.meshgrid(xs, _PATCH[:, 0, 1]), -1).astype(np.float32)
    other = sample(
        view.right, (points[:, None, None].astype(np.float32) + strip).reshape(count, -1, 2)
    )
    other, own = other.reshape(count * rows, -1, 3), own.reshape(count * rows, columns, 3)
    costs = np.empty((count, len(candidates)), np.float32)
    for shift in range(len(candidates)):
        difference = cv2.transform(
            cv2.absdiff(own, other[:, shift : shift + columns]), np.ones((1, 3))
        )
        costs[:, -1 - shift] = np.einsum(
            "pk,pk->p", np.minimum(difference, int(MAX_COLOUR_COST)).reshape(count, -1), weights
        )
    return costs


def _cheapest_paths(costs: np.ndarray) -> np.ndarray:
    """Viterbi over (organs, points, candidates), with a price on each change of disparity."""
    organs, points, candidates = costs.shape
    steps = np.arange(-MAX_STEP_PX, MAX_STEP_PX + 1)
    sources = (np.arange(candidates)[:, None] + steps).clip(0, candidates - 1)
    totals, choices = costs[:, 0], []
    for point in range(1, points):
        options = totals[:, sources] + STEP_COST * steps**2
        choices.append(options.argmin(2))
        totals = options.min(2) + costs[:, point]
    path = [totals.argmin(1)]
    for choice in reversed(choices):
        path.append(sources[path[-1], choice[np.arange(organs), path[-1]]])
    return np.stack(path[::-1], 1)


def match_along(
    view: StereoView,
    lines: np.ndarray,
    lowest: float,
    highest: float,
    starts: np.ndarray | None = None,
) -> Matches:
    """Match (organs, points, 2) lines. `starts` is the disparity at each one's first point."""
    candidates = np.arange(int(lowest) - 1, int(highest) + 3)
    raw = _costs(view, lines.reshape(-1, 2), candidates).reshape(*lines.shape[:2], -1)
    guide = sample(view.guide, lines)[..., None]
    costs = raw + GUIDE_COST * np.minimum(np.abs(candidates - guide) / GUIDE_REACH_PX, 1)
    if starts is not None:
        costs[:, 0] = 50 * np.abs(candidates - starts[:, None])
    best = _cheapest_paths(costs).clip(1, len(candidates) - 2)[..., None]
    # The path may pass beside a minimum where that saves it a step.
    around = np.take_along_axis(raw, best + np.arange(-1, 2), 2)
    best = (best + around.argmin(2, keepdims=True) - 1).clip(1, len(candidates) - 2)
    before, at, after = np.moveaxis(np.take_along_axis(raw, best + np.arange(-1, 2), 2), 2, 0)
    curvature = np.maximum(before + after - 2 * at, 1e-3)
    disparity = candidates[best[..., 0]] + ((before - after) / (2 * curvature)).clip(-0.5, 0.5)
    is_minimum = (at <= before) & (at <= after)
    error = np.where(is_minimum, 0.12 + 0.16 * at / curvature, 10.0)
    return Matches(disparity, error)


def fit_curve(
    values: np.ndarray, errors: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A robust Gaussian-process fit around zero with covariance `prior`, and its standard error."""
    variances = errors**2 + 1
    for _ in range(5):
        gain = np.linalg.solve(prior + np.diag(variances), prior).T
        fitted = gain @ values
        variances = errors**2 * (1 + ((values - fitted) / OUTLIER_PX) ** 2) ** 2
    return fitted, np.sqrt(np.maximum(np.diag(prior - gain @ prior), 0))
