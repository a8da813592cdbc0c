"""Corn at field density: a labelled front row, with rows, shade and real scenery behind it."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from models.data.augment import recolour
from models.data.corn_layers import FAR_LEVEL, ROW_LEVEL, Canvas, Layer, blotches, render_layer
from models.data.organs import CornPicture
from models.data.pools import pool_seed
from models.data.textures import Textures, patch
from models.scenes.backdrops import Size, weed_layer
from models.scenes.corn import grow_corn
from models.scenes.corn_leaves import field_habit, leaf_green
from models.scenes.props import upright_plant
from models.scenes.raster import Camera, blend, light, paste, placement

# Ages run from 0 to 1 before the tassel; None is a plant with one.
STAGES = {(0.1, 0.45): 0.07, (0.45, 0.75): 0.1, (0.75, 1.0): 0.15, None: 0.68}
PLANT_POOL, ROW_POOL, OTHER_PLANT_POOL = 3000, 160, 400
LAYER_PX, ROW_SIZE, ROW_PLANT_PX = 470, (760, 400), 340
SKY_ODDS = {"sky": 3, "panorama": 1, "photo": 2.5, "curtain": 0.3}
SOIL_ODDS = {"soil": 1.5, "weedy_soil": 1.5, "photo": 2}

Stage = tuple[float, float] | None


@cache
def _plant(stage: Stage, seed: int) -> tuple[Layer, np.ndarray]:
    """And its mean colour, so that the plants of one row can be made alike."""
    rng = np.random.default_rng([7, list(STAGES).index(stage), seed])
    age = rng.uniform(*stage) if stage else None
    plant = grow_corn(rng, not stage, rng.uniform(0, 7), field_habit(rng, not stage), age)
    height = -plant.mesh.quads[..., 1].min()
    distance = max(height, 700) * rng.uniform(1.1, 2.5)
    position = np.array([distance * rng.normal(0, 0.2), -height * rng.uniform(0.4, 1), -distance])
    size_px = LAYER_PX * min(1, 1.2 * height / np.ptp(plant.mesh.quads[..., 0]))
    camera = Camera(size_px * distance / height, (0, 0), position, rng.normal(0.03, 0.06))
    layer = render_layer(plant, light(plant.mesh, rng, gloss=rng.random()), camera)
    *colour, alpha = cv2.mean(layer.image)
    return layer, np.array(colour) * 255 / alpha


def _sow(
    canvas: Canvas,
    rng: Generator,
    stage: Stage,
    root_y: float,
    plant_px: float,
    green: np.ndarray,
    pool_size: int = PLANT_POOL,
) -> float:
    """Adds a row, and returns its pixels to the millimetre."""
    # Mirrored and scaled, a few plants fill a row, so that a short run need not render thousands.
    seeds = [pool_seed(rng, int(pool_size * STAGES[stage])) for _ in range(5)]
    px_per_mm = plant_px / (500 + 1250 * np.mean(stage) if stage else rng.uniform(1600, 2300))
    spacing = px_per_mm * 120 * np.exp(rng.uniform(0, 1.2 if rng.random() < 0.85 else 1.9))
    unevenness, lean, scatter_mm = rng.uniform(0.03, 0.11), rng.normal(0, 0.03), rng.uniform(15, 70)
    motley = rng.uniform(0.01, 0.12)  # a segregating family's plants differ in colour
    first, last = -0.15 * plant_px, canvas.size[0] + 0.15 * plant_px
    if rng.random() < 0.2:  # the plot ends in view
        last *= rng.uniform(0.5, 0.9)
    for x in np.arange(first + rng.uniform(0, spacing), last, spacing):
        if rng.random() < 0.06:
            continue
        layer, colour = _plant(stage, int(rng.choice(seeds)))
        behind_mm = rng.normal(0, scatter_mm)
        root = np.array([x + rng.normal(0, 0.13 * spacing), root_y - 0.35 * behind_mm * px_per_mm])
        scale = plant_px / layer.size_px * np.exp(rng.normal(0, unevenness))
        # Neighbours lean alike, so most of each layer's own lean is taken out.
        run, rise = layer.organs.lines[0, -1] - layer.root_px
        mirrored = rng.random() < 0.5
        turn = lean + 0.6 * np.arctan2(run, -rise) * (1 if mirrored else -1)
        tint = (green / colour) ** 0.85 * np.exp(rng.normal(0, 0.08) + rng.normal(0, motley, 3))
        canvas.add(layer, placement(layer.root_px, root, scale, turn, mirrored), tint, behind_mm)
    return px_per_mm


@cache
def _row(stage: Stage, seed: int) -> Layer:
    """A grey-green row to stand behind others."""
    rng, canvas = np.random.default_rng([8, list(STAGES).index(stage), seed]), Canvas(ROW_SIZE)
    root = np.array([ROW_SIZE[0] / 2, ROW_SIZE[1] - 12])
    px_per_mm = _sow(canvas, rng, stage, root[1], ROW_PLANT_PX, np.full(3, 100.0), ROW_POOL)
    return canvas.as_layer(root, px_per_mm)


def _shade(canvas: Canvas, rng: Generator, root_y: float, plant_px: float) -> np.ndarray:
    """Light fails low down and deep in the crop, and near leaves cast shadows on far ones."""
    levels = canvas.levels.astype(np.float32)
    lowness = (1 - (root_y - np.arange(canvas.size[1], dtype=np.float32)) / plant_px).clip(0, 1)
    depth = ((levels - ROW_LEVEL + 10) / 100).clip(-0.2, 1)
    dimness = rng.uniform(0, 1.6) * rng.random() ** 0.5
    darkness = dimness * depth * (0.15 + 1.6 * lowness[:, None])
    darkness += rng.uniform(-0.1, 0.7) * (lowness[:, None] - 0.4)
    sunward = np.roll(levels, (rng.integers(3, 16), rng.integers(-12, 13)), (0, 1))
    shadow = cv2.blur((levels - sunward > 9).astype(np.float32), (int(rng.integers(2, 8)),) * 2)
    darkness += rng.uniform(0, 0.7) * (shadow - 0.25)
    darkness += rng.uniform(0, 0.2) * blotches(rng, canvas.size, rng.uniform(4, 25))
    return np.exp(-darkness).astype(np.float32)


def _scenery(rng: Generator, textures: Textures, size: Size, horizon: int) -> np.ndarray:
    picture = patch(textures.pick(rng, SKY_ODDS), rng, size, np.exp(rng.uniform(-0.4, 0.7)))
    if rng.random() < 0.25:  # an overexposed sky
        picture = cv2.convertScaleAbs(picture, alpha=0.3, beta=rng.uniform(170, 240))
    if horizon < size[1] - 4:
        soil, zoom = textures.pick(rng, SOIL_ODDS), rng.uniform(0.7, 1.6)
        picture[horizon:] = patch(
            soil, rng, (size[0], size[1] - horizon), zoom, rng.uniform(0.3, 0.8)
        )
    return recolour(picture, rng, 0.6)


def _finished(
    canvas: Canvas, rng: Generator, textures: Textures, root_y: float, plant_px: float, horizon: int
) -> np.ndarray:
    size = canvas.size
    picture = _scenery(rng, textures, size, horizon)
    blend(picture, canvas.image)
    gain = _shade(canvas, rng, root_y, plant_px)
    # The sky is not shaded, and the shade on the soil ends near the row.
    rows = np.arange(size[1])
    on_soil = np.interp(rows, [horizon - 30, horizon, root_y - 10, root_y + 40], [0, 1, 0.7, 0])
    is_scenery = (canvas.levels == FAR_LEVEL) & (canvas.image[..., 3] < 128)
    gain = np.where(is_scenery, 1 + (gain - 1) * on_soil[:, None].astype(np.float32), gain)
    if rng.random() < 0.6:  # a real photo's grain, so that grain does not mean "no corn"
        grey = cv2.cvtColor(
            patch(textures.pick(rng, {"photo": 1}), rng, size, 1), cv2.COLOR_BGR2GRAY
        )
        detail = cv2.subtract(grey, cv2.blur(grey, (7, 7)), dtype=cv2.CV_32F)
        gain *= 1 + rng.uniform(0.001, 0.005) * detail
    picture = cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
    add_weeds(picture, rng, root_y, plant_px / 450)
    return picture


def field_scene(rng: Generator, textures: Textures, size: Size, curtained: bool) -> CornPicture:
    width, height = size
    stage = list(STAGES)[rng.choice(len(STAGES), p=list(STAGES.values()))]
    plant_px = rng.uniform(380, 540) if curtained else np.exp(rng.uniform(np.log(270), np.log(680)))
    plant_px *= 0.5 + 0.5 * stage[1] if stage else 1
    root_y = (height + plant_px) / 2 + rng.uniform(-1, 1) * (abs(plant_px - height) / 2 + 40)
    eye_px, green = plant_px * rng.uniform(0.45, 1.15), leaf_green(rng)
    green = (green + rng.uniform(0, 0.3) * green[1]) * rng.uniform(0.75, 1.05)

    canvas, unsure, step = Canvas(size), [], rng.uniform(0.17, 0.4)
    haze = rng.uniform(0.9, 1.15)
    for number in range(rng.choice(6, p=[0.08, 0.17, 0.25, 0.2, 0.15, 0.15]), 0, -1):
        row = _row(stage, pool_seed(rng, int(ROW_POOL * STAGES[stage])))
        shrink = 1 / (1 + step * number)
        scale = shrink * plant_px / ROW_PLANT_PX * rng.uniform(0.95, 1.1)
        slack = abs(scale * ROW_SIZE[0] - width) / 2
        root = np.array([width / 2 + rng.uniform(-slack, slack), root_y - eye_px * (1 - shrink)])
        matrix = placement(row.root_px, root, scale, 0, rng.random() < 0.5)
        tint = (green / 100) ** 0.9 * haze**number
        canvas.add(row, matrix, tint, number * rng.uniform(600, 850), labelled=False)
        if number == 1 and not curtained:  # one eye cannot always tell this row from the first
            unsure = row.organs.moved(matrix).lines[~row.organs.is_leaf]
    px_per_mm = _sow(canvas, rng, stage, root_y, plant_px, green)

    horizon = int(max(root_y - eye_px * rng.uniform(0.6, 1), 0))
    picture = _finished(canvas, rng, textures, root_y, plant_px, horizon)
    if curtained:
        picture = canvas.curtained(recolour(picture, rng, 0.5), rng, root_y, px_per_mm)
    return replace(canvas.labelled(picture), unsure_stems=unsure)


@cache
def _upright_plant(seed: int) -> Layer:
    rng = np.random.default_rng([12, seed])
    camera = Camera(800, (0, 0), np.array([0, -rng.uniform(400, 1300), -2000]))
    return render_layer(None, light(upright_plant(rng), rng, gloss=rng.random()), camera)


def other_crop_scene(rng: Generator, textures: Textures, size: Size, most: int = 60) -> CornPicture:
    """Upright stalks among leaves, rendered as corn is, so that only shape tells the two apart."""
    canvas, kinds = Canvas(size), [pool_seed(rng, OTHER_PLANT_POOL) for _ in range(2)]
    zoom, root_y = np.exp(rng.uniform(-0.6, 0.5)), size[1] * rng.uniform(0.8, 1.3)
    for behind in np.sort(rng.random(int(np.exp(np.log(most) - rng.uniform(0, 2.3)))))[::-1]:
        layer, shrink = _upright_plant(int(rng.choice(kinds))), 1 / (1 + behind)
        root = np.array([rng.uniform(0, size[0]), root_y - 400 * zoom * (1 - shrink)])
        scale, turn = zoom * shrink * rng.uniform(0.85, 1.15), rng.normal(0, 0.06)
        matrix = placement(layer.root_px, root, scale, turn, rng.random() < 0.5)
        canvas.add(layer, matrix, np.full(3, np.exp(rng.normal(0.1, 0.1))), 1100 * behind - 100)
    horizon = int(max(root_y - 300 * zoom, 0))
    return canvas.labelled(_finished(canvas, rng, textures, root_y, 400 * zoom, horizon))


def add_weeds(picture: np.ndarray, rng: Generator, root_y: float, zoom: float) -> None:
    for _ in range(rng.integers(0, 5) if rng.random() < 0.4 else 0):
        layer, foot = weed_layer(int(rng.integers(400)))
        spot = np.array([rng.uniform(0, picture.shape[1]), root_y + rng.uniform(5, 60)])
        paste(picture, layer, placement(foot, spot, zoom * rng.uniform(0.3, 0.8)))
