"""What factory calibration leaves over: matching points that lie on different rows."""

import cv2
import numpy as np

from calibration import patches
from calibration.rig import RectifiedPair, Window

CORNERS, MIN_MATCHES = 400, 25
MAX_OFFSET_PX = 6.0
SWAP_CHECK_PX, SWAP_SEARCH_PX = 320, 48
SWAPPED_RATIO, SWAPPED_SHARE = 1.8, 0.02


def match(
    pair: RectifiedPair,
    eyes: tuple[np.ndarray, np.ndarray],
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


def match_corners(
    pair: RectifiedPair, eyes: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    corners = 4 * patches.corners(cv2.pyrDown(cv2.pyrDown(patches.grey(eyes[0]))), CORNERS, 5)
    return match(pair, eyes, pair.left.points(corners))


def row_offset(left_px: np.ndarray, right_px: np.ndarray) -> np.ndarray:
    """(a, b, c) such that a point lies a x + b y + c lower in the right picture than it should."""
    if len(left_px) < MIN_MATCHES:
        return np.zeros(3)
    offsets, middle = (right_px - left_px)[:, 1], right_px.mean(0)
    design = np.c_[right_px - middle, np.ones(len(offsets))]
    fit = np.array([0, 0, np.median(offsets)])
    # Corners that are bunched together must not tilt the whole picture.
    stiffness = np.diag([1e4, 1e4, 0])
    for _ in range(6):
        weighted = design.T / (1 + ((offsets - design @ fit) / 0.25) ** 2)
        fit = np.linalg.solve(weighted @ design + stiffness, weighted @ offsets)
    return np.array([*fit[:2], fit[2] - fit[:2] @ middle])


def typical_row_offset_px(pair: RectifiedPair, eyes: tuple[np.ndarray, np.ndarray]) -> float | None:
    """How far apart the rows of two raw pictures lie once rectified, if enough of them match."""
    own, other = match_corners(pair, eyes)
    return float(np.median(np.abs(other - own)[:, 1])) if len(own) >= MIN_MATCHES else None


def _matched_share(pair: RectifiedPair, left: np.ndarray, right: np.ndarray) -> float:
    whole, matcher = Window(0, 0, *left.shape[::-1]), cv2.StereoBM.create(SWAP_SEARCH_PX, 11)
    matcher.setSpeckleWindowSize(100)
    matcher.setSpeckleRange(16)
    sixteenths = matcher.compute(pair.left.picture(left, whole), pair.right.picture(right, whole))
    return float((sixteenths > 16).mean())  # what is far away matches either way round


def eyes_are_swapped(pair: RectifiedPair, eyes: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether far more of the view matches with the pictures the other way round."""
    scale = SWAP_CHECK_PX / eyes[0].shape[1]
    left, right = (
        cv2.resize(
            patches.grey(cv2.resize(eye, None, fx=2 * scale, fy=2 * scale)), None, fx=0.5, fy=0.5
        )
        for eye in eyes
    )
    needed = SWAPPED_RATIO * _matched_share(pair.scaled(scale), left, right) + SWAPPED_SHARE
    return needed < 1 and _matched_share(pair.scaled(scale), right, left) > needed
