"""Finds the ground in a stereo pair, as a witness of which way is up."""

from collections.abc import Iterator

import numpy as np

from calibration.rig import Eyes, StereoRig
from edge.canopy.cloud import NEAREST_MM, WORKING_PIXELS, point_cloud

ROUGHNESS = 0.06  # of the distance, so that clods and a wheat canopy still count as a plane
MIN_SHARE = 0.05  # of the picture
LEVEL_DEG = 25.0  # more than a field's slope and the fit's error together
STEP, TRIALS, MOST_PLANES = 16, 300, 4


def _planes(points: np.ndarray, least_points: float) -> Iterator[np.ndarray]:
    """The unit normals, facing the camera, of the largest planes, largest first."""
    random = np.random.default_rng(0)
    for _ in range(MOST_PLANES):
        if len(points) < least_points:
            return
        # A plane is the points p with p . n = 1, so a misfit is a share of the distance.
        trials = np.linalg.pinv(random.choice(points, (TRIALS, 3))).sum(2)
        fits = np.abs(trials @ points.T - 1) < ROUGHNESS
        on_plane = fits[fits.sum(1).argmax()]
        if on_plane.sum() < least_points:
            return
        # Stereo's error is even in inverse depth, so that is what is fitted.
        depths = points[on_plane, 2:]
        plane = np.linalg.lstsq(points[on_plane] / depths, 1 / depths[:, 0], rcond=None)[0]
        yield -plane / np.linalg.norm(plane)
        points = points[~on_plane]


def angle_to_ground_deg(rig: StereoRig, eyes: Eyes, up: np.ndarray) -> float | None:
    """Between `up` and the face of the largest level surface, or None if none is in view.

    A camera sees soil or a canopy from above, so near 180 degrees `up` really points down.
    """
    points = point_cloud(eyes, rig.rectified, NEAREST_MM)[::STEP]
    pixels = min(rig.size[0] * rig.size[1], WORKING_PIXELS) / 2
    for normal in _planes(points, MIN_SHARE * pixels / STEP):
        angle = float(np.degrees(np.arccos(np.clip(normal @ up, -1, 1))))
        if min(angle, 180 - angle) < LEVEL_DEG:
            return angle
    return None
