"""Depth as a virtual curtain: what lies behind the front row fades to blue."""

import cv2
import numpy as np

CURTAIN_BGR = (200, 110, 60)  # the blue of a cloth curtain, and far from any leaf's colour
# Leaves reach half a metre back and depth has holes, so the curtain is gradual and never opaque.
FADE_MM, MAX_OPACITY = (80, 600), 0.75
# What reaches toward the camera turns redder, which tells crossing leaves apart.
MAX_ADDED_RED = 70
DEPTH_STEP_MM, ROW_LEVEL = 10, 128  # depth in a byte

_BEHIND_MM = (np.arange(256) - ROW_LEVEL) * DEPTH_STEP_MM
_OPACITY = np.interp(_BEHIND_MM, FADE_MM, (0, MAX_OPACITY))
_KEPT = np.repeat(255 * (1 - _OPACITY), 3).astype(np.uint8).reshape(256, 1, 3)
_ADDED = np.outer(_OPACITY, CURTAIN_BGR).astype(np.uint8).reshape(256, 1, 3)
_ADDED[:, 0, 2] += np.interp(-_BEHIND_MM, FADE_MM, (0, MAX_ADDED_RED)).astype(np.uint8)


def depth_levels(behind_row_mm: np.ndarray) -> np.ndarray:
    return (behind_row_mm / DEPTH_STEP_MM + ROW_LEVEL).clip(1, 255).astype(np.uint8)


def draw_curtain(image: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """`levels` are each pixel's, from `depth_levels`."""
    kept, added = (cv2.applyColorMap(levels, table) for table in (_KEPT, _ADDED))
    return cv2.add(cv2.multiply(image, kept, scale=1 / 255), added)
