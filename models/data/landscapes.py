"""What lies behind wheat that is seen from the side."""

import cv2
import numpy as np
from numpy.random import Generator

from models.data.textures import Textures, patch
from models.data.varieties import Crop, between, tinted
from models.scenes.backdrops import as_bytes, clouds

SIDE_PX = 640  # scenes are drawn large and then halved, which hides the cut edges
SKY_COLOURS = np.array([
    (200, 100, 40), (235, 165, 90), (245, 205, 160), (250, 250, 250), (215, 210, 205),
    (140, 125, 115), (165, 215, 250),
])  # fmt: skip


def photo_patch(rng: Generator, textures: Textures, zoom: float, squash: float = 1) -> np.ndarray:
    picture = textures.pick(rng, {"photo": 8, "panorama": 1})
    return patch(picture, rng, (SIDE_PX // 2,) * 2, zoom, squash)


def _lay_over(picture: np.ndarray, colours: np.ndarray, cover: np.ndarray) -> None:
    picture[:] = as_bytes(picture + (colours - picture) * cover.clip(0, 1)[..., None])


def _add_puffs(sky: np.ndarray, rng: Generator, horizon_px: float) -> None:
    """Small clouds, which are as long and narrow as an ear, and as warm in a low sun."""
    size, cover = sky.shape[1::-1], np.zeros(sky.shape[:2], np.uint8)
    for _ in range(rng.integers(3, 16)):
        x, y, half = rng.uniform([0, 0, 5], [size[0], max(horizon_px, 1), 45])
        axes = int(half), int(half * rng.uniform(0.1, 0.35)) + 1
        cv2.ellipse(cover, (int(x), int(y)), axes, rng.normal(0, 5), 0, 360, (255,), -1)
    body = cv2.blur(cover, (7, 5)) / np.float32(255)
    ragged = 1 + 0.5 * clouds(rng, size, 0.95)
    sunlit = 1 + rng.uniform(0, 0.3) * (np.roll(body, -4, 0) - body) + 0.05 * ragged
    colour = rng.uniform(150, 240) * np.exp(rng.uniform(0, 0.3) * np.array([-1, -0.8, 0.2]))
    _lay_over(sky, colour * sunlit[..., None], body * ragged * rng.uniform(0.6, 1.3))


def _add_tree_line(sky: np.ndarray, rng: Generator, horizon_px: float) -> None:
    """Distant hedges and woods, whose bumps are the size of spikelets."""
    size = sky.shape[1::-1]
    bumps, woods = (clouds(rng, size, roughness)[0] for roughness in (1.1, 0.6))
    heights = rng.uniform(3, 12) * (1 + 0.35 * bumps) * (woods + rng.uniform(0, 1.5)).clip(0, 1.6)
    colour = rng.uniform(25, 100) * np.exp(rng.normal(0, 0.15, 3))
    dapple = np.exp(0.25 * clouds(rng, size, 1.2))[..., None]
    _lay_over(sky, colour * dapple, np.arange(size[1])[:, None] - horizon_px + heights)


def backdrop(rng: Generator, crop: Crop, textures: Textures, horizon_px: float) -> np.ndarray:
    """Sky or a landscape, over ground that is mostly the crop's own colour."""
    size = (SIDE_PX // 2,) * 2
    ground = photo_patch(rng, textures, rng.uniform(0.7, 1.6), rng.choice([1, 3, 8]))
    if rng.random() < 0.8:
        everywhere = np.ones(size, np.uint8)
        ground = tinted(ground, crop.leaf_shades, rng.uniform(0.1, 0.6), everywhere)
        ground = cv2.convertScaleAbs(ground, alpha=rng.uniform(0.4, 1.35))
    if rng.random() < 0.5:
        ground = cv2.stackBlur(ground, (int(rng.uniform(3, 30)) | 1,) * 2)
    if horizon_px > 0:
        if rng.random() < 0.25:
            sky = cv2.blur(photo_patch(rng, textures, 1.3), (int(rng.integers(1, 14)),) * 2)
        else:
            top, bottom = (between(SKY_COLOURS, place) for place in rng.uniform(0, 6, 2))
            clear = np.linspace(top, bottom, size[1], dtype=np.float32)[:, None]
            billows = clouds(rng, size, rng.uniform(0.5, 0.85))
            billows = cv2.resize(billows[:, : int(size[0] / rng.uniform(1, 4))], size)
            cover = (billows * rng.uniform(0.4, 1.5) + rng.uniform(-2, 0.5)).clip(0, 1)[..., None]
            sky = as_bytes(clear + (rng.uniform(170, 255) - clear) * cover)
        if rng.random() < 0.5:
            _add_puffs(sky, rng, horizon_px / 2)
        if has_trees := rng.random() < 0.5:
            _add_tree_line(sky, rng, horizon_px / 2)
        haze_px = rng.uniform(1, 3 if has_trees else 30)
        share = ((horizon_px / 2 - np.arange(size[1])) / haze_px).clip(0, 1)
        weights = np.tile(share.astype(np.float32)[:, None], size[0])
        ground = cv2.blendLinear(sky, ground, weights, 1 - weights)
    return cv2.resize(ground, None, fx=2, fy=2)
