"""Augmented crops of labelled wheat pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from edge.core.images import rescale
from models.data.augment import degrade, distort, recolour, ripen
from models.data.pools import pool_seed
from models.data.textures import Textures, patch
from models.scenes.wheat import Variety, canopy

CROP_PX = 224
MAX_EARS = 96  # in a crop; the rest would be taught as background, so none should have more
SCALE_RANGE = (0.66, 1.45)
CLOSE_UP_SHARE, CLOSE_UP_ZOOM = 0.07, 1.7
RIPENED_SHARE, DISTORTED_SHARE = 0.1, 0.05
MIN_VISIBLE_SHARE = 0.2
# The photos all look down on wheat, so rendered scenes supply side views and views of no wheat.
EMPTY_SHARE = 0.27  # of the rendered scenes
SIDE_VIEW_POOL, SIDE_VIEW_PX = 900, 384
EMPTY_ODDS = {"panorama": 5.0, "sky": 2, "weedy_soil": 2, "chamber": 1, "soil": 1}


@dataclass(frozen=True)
class WheatPicture:
    image: np.ndarray
    boxes: np.ndarray  # (ears, 4): left, top, right, bottom

    def scaled(self, scale: float) -> "WheatPicture":
        return WheatPicture(rescale(self.image, scale), self.boxes * scale)


def _scenery(rng: Generator, textures: Textures) -> np.ndarray:
    size = (SIDE_VIEW_PX, SIDE_VIEW_PX)
    return patch(textures.pick(rng, EMPTY_ODDS), rng, size, rng.uniform(0.8, 1.8))


def side_view(seed: int, textures: Textures) -> WheatPicture:
    rng = np.random.default_rng([4, seed])
    horizon = rng.uniform(0, 0.6) * SIDE_VIEW_PX if rng.random() < 0.35 else -SIDE_VIEW_PX
    return WheatPicture(*canopy(rng, Variety.random(rng), _scenery(rng, textures), horizon))


def random_linear(rng: Generator) -> np.ndarray:
    """A scale, quarter turn and mirroring."""
    scale = np.exp(rng.uniform(*np.log(SCALE_RANGE)) + rng.normal(0, 0.07, 2))
    scale *= CLOSE_UP_ZOOM if rng.random() < CLOSE_UP_SHARE else 1
    return rng.permutation(np.diag(scale * rng.choice([-1, 1], 2)))


def random_crop(picture: WheatPicture, rng: Generator, linear: np.ndarray) -> WheatPicture:
    """A square at a random place, after the 2x2 map `linear`, which keeps boxes upright."""
    scale = np.abs(linear).sum(0)
    size = np.array(picture.image.shape[1::-1])
    # Centres are drawn past the edges and pulled back, or the borders would be seen too rarely.
    margin = np.minimum(CROP_PX / 2 / scale, size / 2)
    centre = rng.uniform(margin / 2, size - margin / 2).clip(margin, size - margin)
    offset = CROP_PX / 2 - linear @ centre
    # Boxes count from pixel corners, warpAffine from pixel centres.
    matrix = np.c_[linear, offset + linear.sum(1) / 2 - 0.5]
    image = cv2.warpAffine(picture.image, matrix, (CROP_PX, CROP_PX), borderValue=(114,) * 3)

    corners = np.sort(picture.boxes.reshape(-1, 2, 2) @ linear.T + offset, axis=1)
    visible = corners.clip(0, CROP_PX)
    sides, full_sides = visible[:, 1] - visible[:, 0], corners[:, 1] - corners[:, 0]
    kept = (sides.prod(1) > MIN_VISIBLE_SHARE * full_sides.prod(1)) & (sides.min(1) > 4)
    return WheatPicture(image, visible[kept].reshape(-1, 4))


def _restyle(image: np.ndarray, rng: Generator) -> np.ndarray:
    image = ripen(image, rng) if rng.random() < RIPENED_SHARE else image
    image = distort(image, rng) if rng.random() < DISTORTED_SHARE else image
    return degrade(recolour(image, rng, rng.uniform(0.2, 1.3)), rng, 0.15)


@dataclass(frozen=True)
class WheatBatches:
    pictures: Sequence[WheatPicture]
    textures: Textures
    rendered_share: float
    batch_size: int
    cropping: bool = True  # else the whole picture is shrunk to the crop's size
    augmentation: bool = True
    _side_views: dict[int, WheatPicture] = field(default_factory=dict)

    def _picture(self, rng: Generator) -> WheatPicture:
        if rng.random() >= self.rendered_share:
            return self.pictures[int(rng.integers(len(self.pictures)))]
        if rng.random() < EMPTY_SHARE:
            return WheatPicture(_scenery(rng, self.textures), np.zeros((0, 4)))
        seed = pool_seed(rng, SIDE_VIEW_POOL)
        if seed not in self._side_views:
            self._side_views[seed] = side_view(seed, self.textures)
        return self._side_views[seed]

    def _sample(self, rng: Generator) -> WheatPicture:
        picture = self._picture(rng)
        linear = random_linear(rng) if self.augmentation else np.eye(2)
        if not self.cropping:
            picture, linear = picture.scaled(CROP_PX / max(picture.image.shape)), np.sign(linear)
        crop = random_crop(picture, rng, linear)
        return WheatPicture(_restyle(crop.image, rng), crop.boxes) if self.augmentation else crop

    def __call__(self, rng: Generator) -> dict[str, np.ndarray]:
        crops = [self._sample(rng) for _ in range(self.batch_size)]
        boxes = np.zeros((len(crops), MAX_EARS, 4), np.float32)
        for padded, crop in zip(boxes, crops, strict=True):
            padded[: len(crop.boxes)] = crop.boxes[:MAX_EARS]
        return {"images": np.stack([crop.image for crop in crops]), "boxes": boxes}
