"""Pictures of what lies behind a crop: soil, weeds, curtains, chambers and sky."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.mesh import wander
from models.scenes.props import weed
from models.scenes.raster import Camera, draw_tight, light, paste, placement

Size = tuple[int, int]  # width, height


def as_bytes(picture: np.ndarray) -> np.ndarray:
    return picture.clip(0, 255).astype(np.uint8)


def clouds(rng: Generator, size: Size, roughness: float = 0.6) -> np.ndarray:
    """Noise of unit size at every scale; `roughness` is each octave's share of the one before."""
    total: np.ndarray = np.zeros((2, 2), np.float32)
    weight, cells = 1.0, 3
    while cells < 2 * max(size):
        shape = (min(cells, size[0]), min(cells, size[1]))
        total = cv2.resize(total, shape, interpolation=cv2.INTER_CUBIC)
        total = total + weight * rng.standard_normal(shape[::-1], np.float32)
        weight, cells = weight * roughness, cells * 2
    return (total - total.mean()) / total.std()


@cache
def weed_layer(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A weed about 100 px across, and where its root lies in the layer."""
    rng = np.random.default_rng([1, seed])
    pitch = rng.uniform(0.1, 1.2)
    camera = Camera(600, (0, 0), -2000 * np.array([0, np.sin(pitch), np.cos(pitch)]), pitch)
    layer, camera = draw_tight(light(weed(rng), rng), camera)
    return layer, camera.project(np.zeros(3))


def soil(rng: Generator, size: Size) -> np.ndarray:
    earth = rng.uniform(50, 150) * np.array([rng.uniform(0.6, 1.15), rng.uniform(0.8, 0.98), 1])
    relief = np.exp(rng.uniform(0.1, 0.55) * clouds(rng, size, rng.uniform(0.8, 1.25)))
    picture = as_bytes(relief[..., None] * earth.astype(np.float32))
    count, grain = int(size[0] * size[1] * rng.uniform(0, 0.15) ** 2), rng.uniform(0.7, 2.2)
    radii = grain * np.exp(rng.normal(0, 0.55, (count, 1, 1)))
    turn = np.linspace(0, 2 * np.pi, 6, endpoint=False)
    outlines = np.c_[np.cos(turn), np.sin(turn)] * rng.uniform(0.5, 1.4, (count, 6, 2)) * radii
    outlines += rng.uniform(0, size, (count, 1, 2))
    shadows = outlines + radii * rng.normal(0, 0.6, 2)
    tones = (earth + rng.uniform(0, 70)) * rng.uniform(0.6, 1.7, (count, 1))
    shade = (earth * rng.uniform(0.1, 0.6)).tolist()
    stones = ((8 * points).astype(np.int32) for points in (outlines, shadows))
    for outline, shadow, tone in zip(*stones, tones.tolist(), strict=True):
        cv2.fillConvexPoly(picture, shadow, shade, cv2.LINE_AA, 3)
        cv2.fillConvexPoly(picture, outline, tone, cv2.LINE_AA, 3)
    return picture


def weedy_soil(rng: Generator, size: Size) -> np.ndarray:
    """Soil with weeds, scattered or in rows that run into the distance."""
    picture = soil(rng, size)
    kinds, scale = rng.integers(400, size=rng.integers(2, 9)), np.exp(rng.uniform(-1.3, 0.3))
    count = int(size[0] * size[1] / 3000 / scale * rng.random() ** 1.5)
    in_rows = rng.random() < 0.5
    for y in np.sort(rng.uniform(0, size[1] + 30, count)):
        nearness = 0.35 + y / size[1]
        x = rng.uniform(0, size[0])
        if in_rows:
            x = size[0] / 2 + (rng.integers(-4, 5) + rng.normal(0, 0.08)) * 130 * nearness
        layer, root = weed_layer(int(rng.choice(kinds)))
        zoom, turn = scale * nearness * rng.uniform(0.5, 1.3), rng.normal(0, 0.2)
        paste(picture, layer, placement(root, np.array([x, y]), zoom, turn, rng.random() < 0.5))
    return picture


def curtain(rng: Generator, size: Size) -> np.ndarray:
    blue = np.array([rng.uniform(150, 230), rng.uniform(60, 130), rng.uniform(10, 70)])
    colour = blue if rng.random() < 0.6 else rng.uniform(10, 220) * rng.uniform(0.6, 1.15, 3)
    folds = cv2.resize(
        clouds(rng, (int(rng.integers(12, 90)), 3), 1), size, None, 0, 0, cv2.INTER_CUBIC
    )
    return as_bytes((1 + rng.uniform(0.02, 0.2) * folds[..., None]) * colour)


def chamber(rng: Generator, size: Size) -> np.ndarray:
    """A white imaging cabinet with frames, rails and cables."""
    glow = rng.uniform(215, 270) + rng.uniform(3, 18) * clouds(rng, size, 0.3)
    picture = as_bytes(glow[..., None] * [rng.uniform(0.88, 1), rng.uniform(0.96, 1), 1])
    for _ in range(rng.integers(0, 6)):
        upright = rng.random() < 0.7
        ends = np.array([[0.0, -0.1], [rng.normal(0, 0.01 if upright else 0.1), 1.1]])
        ends[:, 0] += rng.random()
        for _ in range(rng.integers(1, 7)):
            ends[:, 0] += rng.uniform(0.003, 0.02)
            start, end = (ends[:, :: 1 if upright else -1] * size).astype(int).tolist()
            tone = (255 * rng.random() ** 1.7 * rng.uniform(0.95, 1.05, 3)).tolist()
            cv2.line(picture, start, end, tone, int(np.exp(rng.uniform(0, 3.7))), cv2.LINE_AA)
    return picture


def sky(rng: Generator, size: Size) -> np.ndarray:
    """Clouds over a line of trees."""
    cover = (clouds(rng, size, 0.55) * 0.5 + rng.uniform(-0.5, 1.2)).clip(0, 1)[..., None]
    blue = np.array([240, rng.uniform(150, 205), rng.uniform(90, 170)])
    picture = blue + (rng.uniform(190, 255) - blue) * cover
    foliage = clouds(rng, size, 1.0)
    line = size[1] * (rng.uniform(0.4, 1.1) + 0.08 * wander(rng, size[0], 12))
    trees = np.arange(size[1])[:, None] + 10 * foliage > line
    picture[trees] = np.exp(0.4 * foliage[trees])[:, None] * [40, 75, 50] * rng.uniform(0.5, 1.5)
    return as_bytes(picture)
