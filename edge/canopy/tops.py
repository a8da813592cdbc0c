"""The tops of plants in a point cloud, found with no skeleton."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

CELLS_PER_GAP = 3  # enough for a round neighbourhood


def find_tops(ground_mm: np.ndarray, heights_mm: np.ndarray, least_gap_mm: float) -> np.ndarray:
    """Indices of the points that are highest around them, and not under a higher one's leaves.

    `ground_mm` is (points, 2), as seen from above. Tops nearer than the gap count as one.
    """
    cells = ((ground_mm - ground_mm.min(0)) * (CELLS_PER_GAP / least_gap_mm)).astype(int)
    shape = tuple(cells.max(0) + 1)
    keys = np.ravel_multi_index(tuple(cells.T), shape)
    surface = np.full(np.prod(shape), -np.inf)
    np.maximum.at(surface, keys, heights_mm)
    surface = surface.reshape(shape)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * CELLS_PER_GAP + 1,) * 2)
    peaks = np.flatnonzero(heights_mm == cv2.dilate(surface, disc).flat[keys])
    peaks = peaks[np.unique(keys[peaks], return_index=True)[1]]
    # A plant's leaves reach about as far out as they lie below its top.
    below_mm = heights_mm[peaks] - heights_mm[peaks, None]
    is_leaf = (cdist(ground_mm[peaks], ground_mm[peaks]) < below_mm).any(1)
    # Weeds between the plants peak too, but under the middle of the foliage.
    return peaks[~is_leaf & (heights_mm[peaks] >= np.median(heights_mm))]
