"""Picture operations that both crops need."""

import cv2
import numpy as np


def rescale(image: np.ndarray, scale: float) -> np.ndarray:
    """Resize by exactly this factor, so that coordinates scale by it too."""
    if scale == 1:
        return image
    # INTER_AREA is slow except at whole ratios, and bilinear aliases below a half.
    while scale < 0.5 and min(image.shape[:2]) > 3:
        image, scale = rescale(image, 0.5), scale * 2
    scale = max(scale, 1 / min(image.shape[:2]))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear values at (rows, columns, 2) points given as x, y. Edges repeat."""
    spots = np.asarray(points, np.float32)
    return cv2.remap(image, spots, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
