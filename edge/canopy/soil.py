"""The plane of the soil, where enough of it shows."""

import numpy as np
from pydantic import BaseModel

from edge.core.polylines import unit

SAMPLE_POINTS = 4000
LAYER_MM = 30.0  # clods and depth noise stay this close to the plane
MAX_SLOPE_DEG = 8.0  # of the ground, together with any error in the camera's pitch
MIN_SHARE = 0.1  # of the view
MAX_SHARE_BELOW = 0.02  # only false matches lie under the soil
MIN_FLATNESS = 0.7  # of the points within three layers, those in it; a canopy has about 0.4
MIN_SPREAD_MM = 100.0  # a narrower strip cannot set a slope
TRIALS = 200


class Soil(BaseModel, frozen=True):
    normal: tuple[float, float, float]  # upward, in the left camera's frame
    camera_height_mm: float

    def heights_mm(self, points_mm: np.ndarray) -> np.ndarray:
        return points_mm @ np.array(self.normal) + self.camera_height_mm


def find_soil(points_mm: np.ndarray, up: np.ndarray) -> Soil | None:
    """A flat and nearly level layer with next to nothing under it, by RANSAC."""
    points = points_mm[:: len(points_mm) // SAMPLE_POINTS + 1]
    levels = points @ up
    low = points[levels <= np.quantile(levels, 2 * MIN_SHARE)]
    first, second, third = low[np.random.default_rng(0).integers(len(low), size=(3, TRIALS))]
    normals = unit(np.cross(second - first, third - first))
    normals *= np.sign(normals @ up)[:, None]
    inside = np.abs(normals @ points.T - (normals * first).sum(1, keepdims=True)) < LAYER_MM
    support = inside.mean(1) * (normals @ up > np.cos(np.radians(MAX_SLOPE_DEG)))
    if support.max() < MIN_SHARE:
        return None
    layer = points[inside[support.argmax()]]
    variances, axes = np.linalg.eigh(np.cov(layer.T))
    normal = axes[:, 0] * np.sign(axes[:, 0] @ up) if variances[1] > MIN_SPREAD_MM**2 else up
    soil = Soil(normal=normal.tolist(), camera_height_mm=-np.median(layer @ normal))
    heights = soil.heights_mm(points)
    within, near = (np.count_nonzero(np.abs(heights) < n * LAYER_MM) for n in (1, 3))
    is_lowest = np.mean(heights < -3 * LAYER_MM) < MAX_SHARE_BELOW
    return soil if is_lowest and within >= MIN_FLATNESS * near else None
