"""Finds the ground in a stereo pair, as a witness of which way is up."""

from collections.abc import Iterator

import cv2
import numpy as np

from calibration import patches
from calibration.rig import StereoRig, Window

WIDTH_PX = 640
SEARCH_PX = 128  # reaches 0.3 m with the wide lens, and 0.5 m with the narrow one
MIN_DISPARITY_PX = 3.0  # anything further has too rough a depth
MIN_TEXTURE_LEVELS = 2.0  # a matcher invents surfaces in a blank sky
ROUGHNESS = 0.06  # of the distance, so that clods and a wheat canopy still count as a plane
MIN_SHARE = 0.05  # of the picture
LEVEL_DEG = 25.0  # more than a field's slope and the fit's error together
STEP_PX, TRIALS, MOST_PLANES = 4, 300, 4


def _surface(rig: StereoRig, eyes: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, float]:
    """Points on what both eyes see, in millimetres, and the share of the picture that each has."""
    scale = min(WIDTH_PX / rig.size[0], 1.0)
    pair = rig.rectified.scaled(scale)
    left, right = (
        cv2.resize(patches.grey(eye), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for eye in eyes
    )
    whole = Window(0, 0, *left.shape[1::-1])
    left, right = pair.left.picture(left, whole), pair.right.picture(right, whole)
    matcher = cv2.StereoSGBM.create(0, SEARCH_PX, 7, 400, 1600, 1, uniquenessRatio=10)
    texture = cv2.blur(np.abs(cv2.Sobel(left, cv2.CV_32F, 1, 0, ksize=1)), (7, 7))
    disparity = matcher.compute(left, right) / 16 * (texture > MIN_TEXTURE_LEVELS)
    grid = disparity[::STEP_PX, ::STEP_PX]
    seen = grid > MIN_DISPARITY_PX
    return pair.triangulate(np.argwhere(seen)[:, ::-1] * STEP_PX, grid[seen]), 1 / grid.size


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


def angle_to_ground_deg(
    rig: StereoRig, eyes: tuple[np.ndarray, np.ndarray], up: np.ndarray
) -> float | None:
    """Between `up` and the face of the largest level surface, or None if none is in view.

    A camera sees soil or a canopy from above, so near 180 degrees `up` really points down.
    """
    points, share = _surface(rig, eyes)
    for normal in _planes(points, MIN_SHARE / share):
        angle = float(np.degrees(np.arccos(np.clip(normal @ up, -1, 1))))
        if min(angle, 180 - angle) < LEVEL_DEG:
            return angle
    return None
