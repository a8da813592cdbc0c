"""Stereo pairs with exact disparity: textured shapes and plants on slanted planes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from models.data.augment import degrade, recolour
from models.data.corn import plant_layer
from models.data.pools import pool_seed
from models.data.textures import Textures, patch
from models.scenes.backdrops import Size, weed_layer
from models.scenes.mesh import wander
from models.scenes.raster import blend, placement, warp_layer

CROP_SIZE = (192, 128)
SEARCH_PX = 64
# The last plane of the volume lies four pixels short of the search width.
MAX_DISPARITY_PX = SEARCH_PX - 4.01
PLANT_POOL = 600
SURFACE_ODDS = {
    "curtain": 1.0, "chamber": 1.5, "sky": 1, "panorama": 3.5, "photo": 2, "soil": 1,
    "weedy_soil": 1,
}  # fmt: skip


@dataclass(frozen=True)
class StereoScene:
    left: np.ndarray
    right: np.ndarray  # starts SEARCH_PX further left
    disparity: np.ndarray


def _surface(rng: Generator, textures: Textures, size: Size) -> np.ndarray:
    """An opaque layer. Many are nearly plain, as walls and leaves are."""
    picture = patch(textures.pick(rng, SURFACE_ODDS), rng, size, np.exp(rng.uniform(-0.4, 1.1)))
    if rng.random() < 0.5:
        contrast = np.exp(rng.uniform(-3, 0))
        tone = rng.uniform(20, 220) * np.exp(rng.normal(0, 0.2, 3)) * (1 - contrast)
        picture = cv2.transform(picture, np.c_[np.eye(3) * contrast, tone])
    return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)


def _shape(rng: Generator, textures: Textures) -> np.ndarray:
    width, height = np.exp(rng.uniform(3.0, 5.4, 2)).astype(int).tolist()
    mask, half = np.zeros((height, width), np.uint8), np.array([width, height]) / 2 - 1
    if rng.random() < 0.2:
        for ends in rng.uniform(0, 2 * half, (rng.integers(1, 6), 2, 2)).astype(int).tolist():
            cv2.line(mask, ends[0], ends[1], (255,), int(rng.integers(2, 9)), cv2.LINE_AA)
    else:
        corners = int(rng.choice([3, 4, 4, 5, 30, 30]))
        turn = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, 7)
        radii = (0.8 + 0.2 * wander(rng, corners, 8)).clip(0.2, 1)[:, None]
        outline = half * (1 + radii * np.c_[np.cos(turn), np.sin(turn)])
        cv2.fillPoly(mask, [outline.astype(np.int32)], (255,), cv2.LINE_AA)
    surface = _surface(rng, textures, (width, height))
    return cv2.multiply(
        surface, cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)[..., [0] * 4], scale=1 / 255
    )


def _plane(
    rng: Generator, through: np.ndarray, disparity: float, floor: bool = False
) -> np.ndarray:
    """Coefficients of disparity = a x + b y + c, kept within range over the whole crop."""
    slopes = rng.normal(0, np.exp(rng.uniform(-5, -2.3)), 2)
    if floor:
        slopes[1] = rng.uniform(0.05, 0.35)
    offsets = (np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * CROP_SIZE - through) @ slopes
    room = np.where(offsets > 0, MAX_DISPARITY_PX - disparity, disparity)
    slopes *= min(1, (room / (np.abs(offsets) + 1e-9)).min())
    return np.array([*slopes, disparity - slopes @ through])


def _add(scene: StereoScene, layer: np.ndarray, matrix: np.ndarray, plane: np.ndarray) -> None:
    """Put a layer on a plane, in both eyes, wherever it is the nearest thing."""
    to_right = np.array([[1, 0, SEARCH_PX], [0, 1, 0.0]]) - np.outer([1, 0], plane)
    if warped := warp_layer(layer, to_right @ np.vstack([matrix, [0, 0, 1]]), scene.right.shape):
        blend(scene.right[warped[1]], warped[0])
    if warped := warp_layer(layer, matrix, scene.left.shape):
        moved, region = warped
        blend(scene.left[region], moved)
        rows, columns = np.ogrid[region]
        disparity = plane[0] * columns + (plane[1] * rows + plane[2])
        np.copyto(scene.disparity[region], disparity, where=moved[..., 3] > 110)


def stereo_scene(rng: Generator, textures: Textures) -> StereoScene:
    width, height = CROP_SIZE
    scene = StereoScene(
        np.zeros((height, width, 3), np.uint8),
        np.zeros((height, width + SEARCH_PX, 3), np.uint8),
        np.zeros((height, width), np.float32),
    )
    middle = np.array(CROP_SIZE) / 2
    far = rng.uniform(1, 42)
    wall = _surface(rng, textures, (width + 3 * SEARCH_PX, height + 40))
    wall_plane = _plane(rng, middle, far, floor=rng.random() < 0.25)
    _add(
        scene,
        wall,
        placement(np.array(wall.shape[1::-1]) / 2, middle, 1.1, rng.normal(0, 0.03)),
        wall_plane,
    )

    near = rng.uniform(far + 4, MAX_DISPARITY_PX)
    plant_share = rng.choice([0.05, 0.7], p=[0.65, 0.35])
    for disparity in np.sort(rng.uniform(far, near, rng.integers(1, 8))):
        spot, scale, turn = rng.uniform(0, CROP_SIZE), 1.0, rng.uniform(0, 7)
        if rng.random() > plant_share:
            layer = _shape(rng, textures)
        elif rng.random() < 0.25:
            layer = weed_layer(int(rng.integers(400)))[0]
        else:
            layer = plant_layer(pool_seed(rng, PLANT_POOL)).image
            scale, turn = rng.uniform(1, 2.2), rng.normal(0, 0.2)
        anchor = np.array(layer.shape[1::-1]) * rng.uniform(0.3, 0.7, 2)
        _add(scene, layer, placement(anchor, spot, scale, turn), _plane(rng, spot, disparity))
    return scene


@dataclass(frozen=True)
class StereoBatches:
    textures: Textures
    batch_size: int

    def __call__(self, rng: Generator) -> dict[str, np.ndarray]:
        lefts, rights, disparities = [], [], []
        for _ in range(self.batch_size):
            scene = stereo_scene(rng, self.textures)
            pair = recolour(np.hstack([scene.left, scene.right]), rng, 0.7)
            left, right = np.hsplit(pair, [CROP_SIZE[0]])
            # No rig is perfectly rectified, and no two sensors agree.
            row_error = np.array([[1, 0, 0], [0, 1, rng.normal(0, 0.3)]])
            right = cv2.warpAffine(
                right, row_error, right.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
            if rng.random() < 0.15:  # the edge of the right picture, padded as the pipeline pads it
                right[:, : rng.integers(SEARCH_PX + 1)] = 114
            lefts.append(degrade(left, rng, 0.2))
            rights.append(degrade(recolour(right, rng, rng.uniform(0, 0.25)), rng, 0.2))
            disparities.append(scene.disparity.clip(0, MAX_DISPARITY_PX))
        return {
            "left": np.stack(lefts),
            "right": np.stack(rights),
            "disparity": np.stack(disparities),
        }
