"""Rendered corn scenes, and the targets that SlimPose learns from them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from edge.corn import keypoints
from edge.polylines import arc_lengths, points_at, resample
from models.data.augment import degrade, recolour
from models.data.textures import Textures, patch
from models.scenes import props
from models.scenes.backdrops import Size, weed_layer
from models.scenes.corn import CornPlant, grow_corn
from models.scenes.mesh import join
from models.scenes.raster import Camera, draw_tight, light, paste, placement

CROP_SIZE = (256, 320)
TRAINING_PLANTS = range(12000)
LINE_POINTS = 45  # every fourth is one of an organ's twelve curve points
WALL_ODDS = {
    "curtain": 1.6, "chamber": 0.4, "sky": 0.6, "panorama": 1, "photo": 1.1, "weedy_soil": 3.7,
}  # fmt: skip
BACKLIT_SHARE = 0.25
GROUND_ODDS = {"soil": 1.0, "weedy_soil": 3, "photo": 1}
# A cell is on an organ within the first distance from it and off it past the second, in cells.
ON_ORGAN, OFF_ORGAN = 0.4, 0.9


@dataclass(frozen=True)
class Organs:
    """Labels in pixels, one row per stem or leaf."""

    is_leaf: np.ndarray
    lines: np.ndarray  # (organs, LINE_POINTS, 2)
    points: np.ndarray  # (organs, POINT_COUNT, 2); NaN where the organ has no such point
    ears: np.ndarray  # (ears, 2, 2): joint and tip

    def moved(self, matrix: np.ndarray) -> "Organs":
        moved = (xy @ matrix[:, :2].T + matrix[:, 2] for xy in (self.lines, self.points, self.ears))
        return Organs(self.is_leaf, *moved)


NO_ORGANS = Organs(
    np.zeros(0, bool),
    *(np.zeros((0, count, 2)) for count in (LINE_POINTS, keypoints.POINT_COUNT, 2)),
)


def label(plant: CornPlant, camera: Camera) -> Organs:
    curves = [plant.stem_mm, *plant.midribs_mm]
    lines = np.array([resample(camera.project(curve), LINE_POINTS) for curve in curves])
    points = np.full((len(curves), keypoints.POINT_COUNT, 2), np.nan)
    points[0, keypoints.STEM_CURVE] = lines[0, ::4]
    points[1:, keypoints.LEAF_CURVE] = lines[1:, ::4]
    if plant.ear_mm is not None:
        points[0, keypoints.EAR] = camera.project(plant.ear_mm)
    for leaf, midrib in zip(points[1:], plant.midribs_mm, strict=True):
        rise = arc_lengths(midrib)[midrib[:, 1].argmin()]
        marks = points_at(midrib, np.array([rise / 4, rise]))
        leaf[[keypoints.ANGLE_POINT, keypoints.HIGHEST]] = camera.project(marks)
    ears = camera.project(np.array([axis[[0, -1]] for axis in plant.ear_axes_mm]).reshape(-1, 2, 3))
    return Organs(np.arange(len(curves)) > 0, lines, points, ears)


@cache
def plant_layer(seed: int) -> tuple[np.ndarray, Organs]:
    """One plant, at about the size at which the pipeline shows plants to the network."""
    rng = np.random.default_rng([3, seed])
    mature = rng.random() < 0.52
    plant = grow_corn(
        rng,
        mature,
        rng.normal(0, 0.4) if rng.random() < (0.5 if mature else 0.75) else rng.uniform(0, 7),
    )
    extent = np.ptp(plant.mesh.quads.reshape(-1, 3), axis=0).max()
    parts = [plant.mesh]
    if rng.random() < (0.06 if mature else 0.45):
        parts.append(props.pot(rng))
    if rng.random() < (0.04 if mature else 0.15):
        parts.append(props.stake(rng, extent * rng.uniform(0.2, 0.6)))
    distance, eye_height = extent * rng.uniform(1.15, 3), extent * rng.uniform(0.25, 0.8)
    size_px = rng.uniform(280, 430) if mature else rng.uniform(170, 340)
    position = np.array([distance * rng.normal(0, 0.2), -eye_height, -distance])
    camera = Camera(size_px * distance / extent, (0, 0), position, rng.normal(0.03, 0.08))
    layer, camera = draw_tight(light(join(parts), rng), camera)
    return layer, label(plant, camera)


def corn_scene(
    rng: Generator, textures: Textures, size: Size, plants: range = TRAINING_PLANTS
) -> tuple[np.ndarray, Organs]:
    width, height = size
    zoom = rng.uniform(0.85, 1.12) if rng.random() < 0.8 else rng.uniform(0.3, 0.85)
    count = rng.choice(4, p=[0.05, 0.5, 0.33, 0.12]) * (1 if zoom > 0.6 else 2)
    chosen = [plant_layer(plants[index]) for index in rng.integers(len(plants), size=count)]
    # The crop is shorter than most plants, so it is aimed at roots and tops in turn.
    tall = zoom * (chosen[0][1].lines[0, 0, 1] if chosen else 350)
    ground = (height + tall) / 2 + rng.uniform(-1, 1) * (abs(tall - height) / 2 + 45)
    # Before a glowing wall, plants are little more than silhouettes.
    backlit = rng.random() < BACKLIT_SHARE
    picture = patch(
        textures.pick(rng, {"chamber": 1} if backlit else WALL_ODDS),
        rng,
        size,
        np.exp(rng.uniform(-0.6, 0.5)),
    )
    horizon = int(max(ground - rng.uniform(10, 120), 0))
    if horizon < height - 4 and rng.random() < 0.7 and not backlit:
        texture, squash = textures.pick(rng, GROUND_ODDS), rng.uniform(0.35, 0.8)
        picture[horizon:] = patch(
            texture, rng, (width, height - horizon), rng.uniform(0.7, 1.6), squash
        )
    picture = recolour(picture, rng, 0.2 if backlit else 0.9)

    found = [NO_ORGANS]
    spacing = zoom * rng.uniform(70, 190)
    middle = width * rng.uniform(0.25, 0.75)
    for order, (place, (layer, organs)) in enumerate(
        zip(rng.permutation(count), chosen, strict=True)
    ):
        root = np.array([middle + (place - (count - 1) / 2) * spacing, ground]) + rng.normal(
            0, 12, 2
        )
        scale, turn = zoom * rng.uniform(0.9, 1.1), rng.normal(0, 0.04)
        if order == 0 and count > 1 and rng.random() < 0.3:  # it stands in the row behind
            scale, root = 0.75 * scale, np.array([rng.uniform(0, width), ground - 35 * zoom])
        matrix = placement(organs.lines[0, 0], root, scale, turn, rng.random() < 0.5)
        shade = rng.uniform(-1.4, 0) if backlit else rng.normal(0, 0.2)
        tint = np.diag([*np.exp(shade + rng.normal(0, 0.08, 3)), 1])
        layer = cv2.transform(layer, tint)
        paste(picture, cv2.blur(layer, (3, 3)) if scale < 0.5 else layer, matrix)
        found.append(organs.moved(matrix))
    for _ in range(rng.integers(0, 4) if rng.random() < 0.4 else 0):
        layer, foot = weed_layer(int(rng.integers(400)))
        spot = np.array([rng.uniform(0, width), ground + rng.uniform(5, 60)])
        paste(picture, layer, placement(foot, spot, zoom * rng.uniform(0.3, 0.8)))
    columns = zip(*(vars(organs).values() for organs in found), strict=True)
    return degrade(recolour(picture, rng, 0.5), rng), Organs(*map(np.concatenate, columns))


def _ridges(organs: Organs, size: Size) -> np.ndarray:
    shape = (size[1] // keypoints.RIDGE_STRIDE, size[0] // keypoints.RIDGE_STRIDE)
    maps = np.zeros((keypoints.MAP_COUNT, *shape), np.uint8)
    joints = organs.points[:, [keypoints.EAR] * 2]
    strokes = {
        keypoints.STEM_MAP: (organs.lines[~organs.is_leaf], 1),
        keypoints.LEAF_MAP: (organs.lines[organs.is_leaf], 1),
        keypoints.EAR_MAP: (organs.ears, 2),
        keypoints.JOINT_MAP: (joints[np.isfinite(joints).all((1, 2))], 4),
    }
    for channel, (lines, thickness) in strokes.items():
        fixed_point = (((lines + 0.5) / keypoints.RIDGE_STRIDE - 0.5) * 16).round().astype(np.int32)
        cv2.polylines(maps[channel], list(fixed_point), False, (255,), thickness, cv2.LINE_AA, 4)
    return maps


def _assign(organs: Organs, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each output row, the nearest organ that suits its anchor, and how near it is."""
    anchors, anchor_of_row = np.unique(priors[:, 2] + 1j * priors[:, 3], return_inverse=True)
    sides = np.ptp(organs.lines, axis=1) + 1
    misfit = np.abs(np.log(sides[:, None] / np.c_[anchors.real, anchors.imag])).sum(-1)
    owner, score = np.zeros(len(priors), int), np.zeros(len(priors), np.float32)
    for anchor in np.unique(misfit.argmin(1)):
        suited, rows = np.flatnonzero(misfit.argmin(1) == anchor), anchor_of_row == anchor
        lines = organs.lines[suited]
        dense = np.concatenate([lines, (lines[:, 1:] + lines[:, :-1]) / 2], axis=1)
        stride = priors[rows, 4].max()
        tree = KDTree(dense.reshape(-1, 2), balanced_tree=False)
        gap, index = tree.query(priors[rows, :2], distance_upper_bound=OFF_ORGAN * stride)
        owner[rows] = suited[np.minimum(index // dense.shape[1], len(suited) - 1)]
        score[rows] = np.interp(gap / stride, [ON_ORGAN, OFF_ORGAN], [1, 0])
    return owner, score


@dataclass(frozen=True)
class CornBatches:
    textures: Textures
    priors: np.ndarray  # of the network's output rows for a picture of CROP_SIZE
    batch_size: int = 10

    def __call__(self, rng: Generator) -> dict[str, np.ndarray]:
        samples = []
        for _ in range(self.batch_size):
            image, organs = corn_scene(rng, self.textures, CROP_SIZE)
            owner, score = _assign(organs, self.priors)
            on_organ = owner[score > 0]
            boxes = np.c_[organs.lines.min(1) - 2, organs.lines.max(1) + 2]
            samples.append(
                {
                    "images": image[None],
                    "ridges": _ridges(organs, CROP_SIZE)[None],
                    "objectness": score[None],
                    # The rest has one entry for each row whose objectness is above zero.
                    "is_leaf": organs.is_leaf[on_organ],
                    "boxes": boxes[on_organ].astype(np.float32),
                    "points": organs.points[on_organ].astype(np.float32),
                }
            )
        return {name: np.concatenate([s[name] for s in samples]) for name in samples[0]}
