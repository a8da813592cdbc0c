"""Directions and points for OpenCV's drawing calls."""

import numpy as np


def heading(angle: np.ndarray | float) -> np.ndarray:
    """Unit steps in the picture, for angles clockwise from straight up."""
    return np.stack([np.sin(angle), -np.cos(angle)], axis=-1)


def fixed_point(points: np.ndarray) -> np.ndarray:
    """With three fractional bits, for calls given `shift=3`."""
    return (points * 8).round().astype(np.int32)
