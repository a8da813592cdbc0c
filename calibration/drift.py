"""What factory calibration leaves over: matching points that lie on different rows."""

import numpy as np

from calibration import patches
from calibration.rig import Eyes, RectifiedPair

MIN_MATCHES = 25
MAX_OFFSET_PX = 6.0


def match(
    pair: RectifiedPair,
    eyes: Eyes,
    rectified_px: np.ndarray,
    disparity_px: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The points that the raw pictures both show, and where the right one does once rectified."""
    guesses = rectified_px - np.outer(0 if disparity_px is None else disparity_px, [1, 0])
    starts, guesses = pair.left.raw_points(rectified_px), pair.right.raw_points(guesses)
    ends, good = patches.follow_and_return(*eyes, starts, guesses, 5 if disparity_px is None else 1)
    partners = pair.right.points(ends)
    good &= np.abs(partners - rectified_px)[:, 1] < MAX_OFFSET_PX
    return rectified_px[good], partners[good]


def fit_plane(px: np.ndarray, values: np.ndarray, outlier: float, stiffness: float) -> np.ndarray:
    """A robust (a, b, c) of a x + b y + c. `stiffness` keeps bunched points from tilting it."""
    design, fit = np.c_[px - px.mean(0), np.ones(len(px))], np.array([0, 0, np.median(values)])
    for _ in range(6):
        weighted = design.T / (1 + ((values - design @ fit) / outlier) ** 2)
        normal = weighted @ design + np.diag([stiffness, stiffness, 0])
        fit = np.linalg.solve(normal, weighted @ values)
    return np.array([*fit[:2], fit[2] - fit[:2] @ px.mean(0)])


def row_offset(left_px: np.ndarray, right_px: np.ndarray) -> np.ndarray:
    """(a, b, c) such that a point lies a x + b y + c lower in the right picture than it should."""
    if len(left_px) < MIN_MATCHES:
        return np.zeros(3)
    return fit_plane(right_px, (right_px - left_px)[:, 1], outlier=0.25, stiffness=1e4)
