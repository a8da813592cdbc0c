"""The points that both eyes agree on.

PSMNet gives a value everywhere, even in a blank sky, where one wrong point would be a plant's top.
Semi-global matching says where it is unsure, so it is used here.
"""

import cv2
import numpy as np

from calibration.patches import grey
from calibration.rig import Eyes, RectifiedPair, Window
from edge.core.images import rescale

WORKING_PIXELS = 960 * 540  # enough to show a tassel from 3 m
NEAREST_MM = 450.0  # no stand is nearer to its crop
BLOCK_PX = 3
MIN_CORRELATION = 0.6  # of a block with its match; sensor noise seldom reaches this
NOISE_LEVELS = 1.0  # so that blocks with no texture at all do not correlate
MIN_PATCH_PIXELS = 20  # at one depth; chance matches come in smaller patches
MIN_DISPARITY_PX = 10  # any further, and a quarter pixel is over 2.5% of the distance


def _correlation(left: np.ndarray, right: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """Of each block with its match, along the rows, since only that says where it lies."""
    grid = np.indices(left.shape, np.float32)
    partner = cv2.remap(right, grid[1] - disparity, grid[0], cv2.INTER_LINEAR)
    a, b = (cv2.Sobel(eye, cv2.CV_32F, 1, 0, ksize=1) for eye in (left, partner))
    shared, total = (
        cv2.blur(power, (BLOCK_PX + 2, BLOCK_PX)) for power in (2 * a * b, a * a + b * b)
    )
    return shared / (total + 4 * NOISE_LEVELS**2)


def point_cloud(eyes: Eyes, pair: RectifiedPair, nearest_mm: float) -> np.ndarray:
    """(points, 3) in the left camera's frame, in millimetres."""
    scale = min((WORKING_PIXELS / eyes[0][..., 0].size) ** 0.5, 1.0)
    small = pair.scaled(scale)
    left, right = (rescale(grey(eye), scale) for eye in eyes)
    width, height = small.size
    search = 16 * int(np.ceil(min(small.depth_times_disparity / nearest_mm, width / 2) / 16))
    # The matcher skips as many columns as it searches, so it is given that many more.
    window = Window(-search, 0, width + search, height)
    # Depth comes from columns, so every two rows are merged, which halves the cost.
    left, right = (
        cv2.resize(picture, None, fx=1, fy=0.5)
        for picture in (small.left.picture(left, window), small.right.picture(right, window))
    )
    matcher = cv2.StereoSGBM.create(
        numDisparities=search,
        blockSize=BLOCK_PX,
        P1=8 * BLOCK_PX**2,
        P2=32 * BLOCK_PX**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=15,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    sixteenths = matcher.compute(left, right)
    doubtful = _correlation(left, right, sixteenths / np.float32(16)) < MIN_CORRELATION
    # The black around a rectified picture has an edge that matches itself.
    doubtful |= cv2.erode(left, np.ones((BLOCK_PX + 2, BLOCK_PX + 4), np.uint8)) == 0
    sixteenths[doubtful] = 0
    cv2.filterSpeckles(sixteenths, 0, MIN_PATCH_PIXELS, 16)
    rows, columns = np.nonzero(sixteenths > 16 * MIN_DISPARITY_PX)
    px = np.c_[columns - search, 2 * rows + 0.5]
    return small.triangulate(px, sixteenths[rows, columns] / 16)
