"""What factory calibration leaves over: matching points that lie on different rows."""

import cv2
import numpy as np

from calibration.rig import StereoRig, Window

MIN_MATCHES = 25
MAX_OFFSET_PX = 6.0
MAX_ROUND_TRIP_PX = 0.3


def follow_patches(
    left: np.ndarray,
    right: np.ndarray,
    points: np.ndarray,
    guesses: np.ndarray,
    levels: int,
    side_px: int = 13,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the patches around points lie in the other grey picture, and which lead back."""
    left = cv2.copyMakeBorder(left, 0, 0, 0, right.shape[1] - left.shape[1], cv2.BORDER_REPLICATE)

    def follow(
        source: np.ndarray, target: np.ndarray, starts: np.ndarray, near: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            source,
            target,
            starts.astype(np.float32),
            near.astype(np.float32),
            winSize=(side_px, side_px),
            maxLevel=levels,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return found.reshape(-1, 2), status.ravel() > 0

    ends, went = follow(left, right, points, guesses)
    back, returned = follow(right, left, ends, points)
    return ends, went & returned & (np.linalg.norm(back - points, axis=1) < MAX_ROUND_TRIP_PX)


def match_corners(
    left: np.ndarray, right: np.ndarray, shift: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Corners of the left picture and their partners. `shift` maps each pixel's rough x offset."""
    left, right = (cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in (left, right))
    corners = cv2.goodFeaturesToTrack(
        cv2.pyrDown(left),
        150 if shift is not None else 600,
        0.02,
        10,
    )
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    starts = corners.reshape(-1, 2) * 2
    guesses = starts.copy()
    if shift is not None:
        guesses[:, 0] += shift[tuple(starts[:, ::-1].astype(int).T)]
    ends, good = follow_patches(left, right, starts, guesses, 5 if shift is None else 1)
    good &= np.abs(ends - starts)[:, 1] < MAX_OFFSET_PX
    return starts[good], ends[good]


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


def remove_row_offset(right: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(
        right,
        np.array([[1, 0, 0], np.array([0, 1, 0]) + offset]),
        right.shape[1::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def typical_row_offset_px(rig: StereoRig, left: np.ndarray, right: np.ndarray) -> float | None:
    """How far apart the rows of two raw pictures lie once rectified, if enough of them match."""
    pair, whole = rig.rectified, Window(0, 0, *rig.size)
    own, other = match_corners(pair.left.picture(left, whole), pair.right.picture(right, whole))
    return float(np.median(np.abs(other - own)[:, 1])) if len(own) >= MIN_MATCHES else None
