"""Depth as a virtual curtain: what lies behind the front row fades to blue."""

import cv2
import numpy as np

from calibration.patches import grey

CURTAIN_BGR = (200, 110, 60)  # the blue of a cloth curtain, and far from any leaf's colour
# Leaves reach half a metre back and depth has holes, so the curtain is gradual and never opaque.
FADE_MM, MAX_OPACITY = (80, 600), 0.75
MAX_ADDED_RED = 70  # on what reaches toward the camera, which tells crossing leaves apart
# At the network's scale, from about three times the row's distance to as near as leaves reach.
BEHIND_PX, BEFORE_PX = 20, 12
STEPS_PER_PX = 256 // (BEHIND_PX + BEFORE_PX)  # so that parallax fits a byte


def _parallax(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """As bytes, from the furthest that is searched to the nearest."""
    # The matcher skips the columns whose search would leave the picture.
    padded = (
        cv2.copyMakeBorder(grey(eye), 0, 0, BEFORE_PX, BEHIND_PX, cv2.BORDER_REPLICATE)
        for eye in (left, right)
    )
    # The smallest block and a low price on steps, or thin blades would melt into what is behind.
    matcher = cv2.StereoSGBM.create(
        minDisparity=-BEHIND_PX,
        numDisparities=BEHIND_PX + BEFORE_PX,
        blockSize=3,
        P1=60,
        P2=240,
        disp12MaxDiff=BEHIND_PX + BEFORE_PX,  # no cross-check, which would cut holes in blades
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    sixteenths = matcher.compute(*padded)[:, BEFORE_PX:-BEHIND_PX]
    return cv2.addWeighted(
        sixteenths, STEPS_PER_PX / 16, sixteenths, 0, STEPS_PER_PX * BEHIND_PX, dtype=cv2.CV_8U
    )


def draw_curtain(
    left: np.ndarray, right: np.ndarray, row_disparity_px: float, row_distance_mm: float
) -> np.ndarray:
    """`right` is shifted so that the row lies in it where it does in `left`."""
    parallax_px = np.arange(256) / STEPS_PER_PX - BEHIND_PX
    behind_mm = -row_distance_mm * parallax_px / (row_disparity_px + parallax_px).clip(1)
    opacity = np.interp(behind_mm, FADE_MM, (0, MAX_OPACITY))
    kept, added = np.outer(1 - opacity, [255] * 3), np.outer(opacity, CURTAIN_BGR)
    added[:, 2] += np.interp(-behind_mm, FADE_MM, (0, MAX_ADDED_RED))
    levels = cv2.cvtColor(_parallax(left, right), cv2.COLOR_GRAY2BGR)
    kept, added = (cv2.LUT(levels, table.astype(np.uint8)[:, None]) for table in (kept, added))
    return cv2.add(cv2.multiply(left, kept, scale=1 / 255), added)
