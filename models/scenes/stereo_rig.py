"""Whole corn scenes as a rectified stereo camera sees them, with the true skeletons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from calibration.rig import Lens, StereoRig
from models.scenes.backdrops import Size, as_bytes, weedy_soil
from models.scenes.corn import CornPlant
from models.scenes.mesh import join
from models.scenes.raster import Camera, blend, draw, light

BASELINE_MM = 120.0
CAMERA_HEIGHT_MM = 1050.0
WALL_BEHIND_MM, ROW_GAP_MM = 1100.0, 760.0
GROUND_MM_PER_TEXEL = 4.0


@dataclass(frozen=True)
class CornScene:
    left: np.ndarray
    right: np.ndarray
    rig: StereoRig
    plants: list[CornPlant]  # the front row, in the left camera's frame


def _plane(texture: np.ndarray, corners_mm: np.ndarray, camera: Camera, size: Size) -> np.ndarray:
    """A layer with the texture stretched over four corners, clockwise from its top left."""
    height, width = texture.shape[:2]
    texels = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    matrix = cv2.getPerspectiveTransform(texels, camera.project(corners_mm).astype(np.float32))
    return cv2.warpPerspective(cv2.cvtColor(texture, cv2.COLOR_BGR2BGRA), matrix, size)


def photograph(
    rng: Generator,
    plants: list[CornPlant],
    wall: np.ndarray,
    size: Size = (1920, 1080),
    focal_px: float = 1068.0,
    distance_mm: float = 3000.0,
    spacing_mm: float = 900.0,
    rows_behind: Sequence[list[CornPlant]] = (),
) -> CornScene:
    """A row of plants on weedy soil, before a wall that shows the given picture."""
    places = (np.arange(len(plants)) - (len(plants) - 1) / 2) * spacing_mm
    placed = [
        plant.moved(partial(np.add, [x, CAMERA_HEIGHT_MM, distance_mm + rng.normal(0, 60)]))
        for plant, x in zip(plants, places, strict=True)
    ]
    behind = [
        plant.moved(partial(np.add, [x, CAMERA_HEIGHT_MM, distance_mm + number * ROW_GAP_MM]))
        for number, row in enumerate(rows_behind, 1)
        for plant, x in zip(row, places + rng.uniform(0, spacing_mm), strict=True)
    ]
    far = distance_mm + WALL_BEHIND_MM + len(rows_behind) * ROW_GAP_MM
    side = 0.55 * far * size[0] / focal_px
    top = -0.52 * far * size[1] / focal_px
    foot = CAMERA_HEIGHT_MM
    wall_corners = np.array(
        [[-side, top, far], [side, top, far], [side, foot, far], [-side, foot, far]]
    )
    near = foot * focal_px / size[1]
    ground_corners = np.array(
        [[-side, foot, far], [side, foot, far], [side, foot, near], [-side, foot, near]]
    )
    ground = weedy_soil(
        rng, (int(2 * side / GROUND_MM_PER_TEXEL), int((far - near) / GROUND_MM_PER_TEXEL))
    )
    mesh = light(join(plant.mesh for plant in placed + behind), rng) if placed else None

    left = Camera(focal_px, (size[0] / 2, size[1] / 2), np.zeros(3))
    eyes, is_portrait = [], size[1] > size[0]
    baseline = BASELINE_MM * np.eye(3)[int(is_portrait)]  # on its side, one eye is below the other
    for camera in (left, replace(left, position_mm=baseline)):
        picture = np.full((size[1], size[0], 3), 80, np.uint8)
        blend(picture, _plane(wall, wall_corners, camera, size))
        blend(picture, _plane(ground, ground_corners, camera, size))
        if mesh:
            blend(picture, draw(mesh, camera, size))
        noise = 2 * rng.standard_normal(picture.shape, np.float32)
        eyes.append(
            as_bytes(
                cv2.GaussianBlur(picture, (0, 0), 0.6) * np.float32(rng.uniform(0.97, 1.03)) + noise
            )
        )
    rig = StereoRig.ideal(size, Lens.of(focal_px, focal_px, *left.centre_px), BASELINE_MM)
    return CornScene(eyes[0], eyes[1], replace(rig, translation_mm=-baseline), placed)
