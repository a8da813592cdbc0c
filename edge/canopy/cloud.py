"""The points that both eyes agree on.

PSMNet gives a value everywhere, even in a blank sky, where one wrong point would be a plant's top.
Semi-global matching says where it is unsure, so it is used here.
"""

import cv2
import numpy as np

from calibration.patches import grey
from calibration.rig import RectifiedPair, Window
from edge.core.images import rescale

WORKING_PIXELS = 960 * 540  # enough to show a tassel from 3 m
BLOCK_PX = 5
MIN_CONTRAST_LEVELS = 6  # across a block; sensor noise gives less
FURTHEST_MM = 6000.0  # beyond this, a quarter pixel moves a ZED's point by a hand's width


def point_cloud(
    eyes: tuple[np.ndarray, np.ndarray], pair: RectifiedPair, nearest_mm: float
) -> np.ndarray:
    """(points, 3) in the left camera's frame, in millimetres."""
    scale = min((WORKING_PIXELS / eyes[0][..., 0].size) ** 0.5, 1.0)
    small = pair.scaled(scale)
    left, right = (rescale(grey(eye), scale) for eye in eyes)
    height, width = left.shape
    search = 16 * int(np.ceil(min(small.depth_times_disparity / nearest_mm, width / 2) / 16))
    # The matcher skips as many columns as it searches, so it is given that many more.
    window = Window(-search, 0, width + search, height)
    left, right = small.left.picture(left, window), small.right.picture(right, window)
    matcher = cv2.StereoSGBM.create(
        numDisparities=search,
        blockSize=BLOCK_PX,
        P1=8 * BLOCK_PX**2,
        P2=32 * BLOCK_PX**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=15,
        speckleWindowSize=50,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    disparity = matcher.compute(left, right) / np.float32(16)
    contrast = cv2.morphologyEx(left, cv2.MORPH_GRADIENT, np.ones((1, BLOCK_PX), np.uint8))
    sure = (contrast >= MIN_CONTRAST_LEVELS) & (
        disparity > small.depth_times_disparity / FURTHEST_MM
    )
    # The black around a rectified picture has an edge that matches itself.
    sure &= cv2.erode(left, np.ones((BLOCK_PX + 2,) * 2, np.uint8)) > 0
    rows, columns = np.nonzero(sure)
    return small.triangulate(np.c_[columns - search, rows], disparity[sure])
