"""Follows small patches from one picture into another, to a fraction of a pixel."""

import cv2
import numpy as np

MAX_ROUND_TRIP_PX = 0.3
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def follow(
    source: np.ndarray,
    target: np.ndarray,
    points: np.ndarray,
    guesses: np.ndarray,
    levels: int,
    side_px: int,
    least_slope: float = 0.3,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the patches lie in `target`, and how many grey levels they differ by: inf if lost.

    A patch is lost unless it slopes by `least_slope` levels a pixel in every direction.
    Sides in multiples of eight are much the fastest.
    """
    if not len(points):
        return np.zeros((0, 2)), np.zeros(0)
    found, status, unlike = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        points.astype(np.float32, "C"),
        guesses.astype(np.float32, "C"),
        winSize=(side_px, side_px),
        maxLevel=levels,
        criteria=CONVERGED,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=(least_slope / 32) ** 2,  # OpenCV's gradients are 32 times too small
    )
    return found.reshape(-1, 2), np.where(status > 0, unlike, np.inf).ravel()


def follow_and_return(
    source: np.ndarray,
    target: np.ndarray,
    points: np.ndarray,
    guesses: np.ndarray,
    levels: int,
    side_px: int = 16,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the patches lie in `target`, and which lead back to where they started."""
    if not len(points):
        return np.zeros((0, 2)), np.zeros(0, bool)
    # Pyramids and gradients cost by area, so only the part that holds the patches is taken.
    spots, margin = np.concatenate([points, guesses]), side_px << levels
    low = (spots.min(0) - margin).clip(0, np.array(source.shape[1::-1]) - 1).astype(int)
    high = np.maximum(spots.max(0) + margin, low + 1).astype(int)
    source, target = (grey(image[low[1] : high[1], low[0] : high[0]]) for image in (source, target))
    ends, went = follow(source, target, points - low, guesses - low, levels, side_px)
    back, returned = follow(target, source, ends, points - low, 0, side_px)
    round_trip = np.linalg.norm(back + low - points, axis=1)
    return ends + low, np.isfinite(went + returned) & (round_trip < MAX_ROUND_TRIP_PX)


def corners(image: np.ndarray, most: int, spacing_px: int) -> np.ndarray:
    found = cv2.goodFeaturesToTrack(grey(image), most, 0.02, spacing_px)
    return np.zeros((0, 2)) if found is None else found.reshape(-1, 2)
