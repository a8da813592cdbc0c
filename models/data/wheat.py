"""Augmented crops of labelled wheat pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from edge.core.images import rescale
from models.data.augment import degrade, distort, recolour, ripen, streak
from models.data.corn_fields import other_crop_scene
from models.data.pools import pool_seed
from models.data.side_views import side_view
from models.data.textures import Textures, patch
from models.scenes import wheat
from models.scenes.lookalikes import with_lookalikes

CROP_PX = 256
MAX_EARS = 128  # in a crop; the rest would be taught as background, so none should have more
PHOTO_ZOOMS, SIDE_VIEW_ZOOMS = (0.55, 1.0, 2.0), (0.8, 1.0, 1.3)  # least, likeliest and most
RIPENED_SHARE, DISTORTED_SHARE, STREAKED_SHARE = 0.1, 0.03, 0.05
MIN_VISIBLE_SHARE = 0.2
EMPTY_SHARE = 0.27  # of the rendered scenes, which show other plants and places
STALKS_SHARE, LEAFY_STALKS_SHARE = 0.04, 0.1  # of those
LOOKALIKE_SHARE, MISTAKEN_SHARE = 0.15, 0.35  # likewise
UNHEADED_SHARE = 0.08  # of the side views
SIDE_VIEW_POOL = 3400
EMPTY_ODDS = {"photo": 20.0, "panorama": 2, "sky": 0.3, "weedy_soil": 0.5, "chamber": 1}


@dataclass(frozen=True)
class WheatPicture:
    image: np.ndarray
    boxes: np.ndarray  # (ears, 4): left, top, right, bottom

    def scaled(self, scale: float) -> "WheatPicture":
        return WheatPicture(rescale(self.image, scale), self.boxes * scale)


def scenery(rng: Generator, textures: Textures) -> np.ndarray:
    """A crop with no wheat in it."""

    def piece() -> np.ndarray:
        zoom, squash = np.exp([rng.uniform(-0.7, 0.8), rng.normal(0, 0.35)])
        return patch(textures.pick(rng, EMPTY_ODDS), rng, (CROP_PX, CROP_PX), zoom, squash)

    if rng.random() < STALKS_SHARE:
        colour = wheat.GOLD * rng.uniform([0.7, 0.8, 0.5], [1.4, 1.1, 1.1])
        return wheat.undergrowth(rng, colour, rng.uniform(40, 130), (CROP_PX, CROP_PX))
    if rng.random() < LEAFY_STALKS_SHARE:
        side = int(CROP_PX * rng.uniform(1, 2.2))
        leafy = other_crop_scene(rng, textures, (side, side), 400).image
        detail_px = CROP_PX * rng.uniform(0.35, 1)  # as in a small photo that is enlarged
        return cv2.resize(rescale(leafy, detail_px / side), (CROP_PX, CROP_PX))
    if rng.random() >= LOOKALIKE_SHARE:
        return piece()
    behind = cv2.blur(piece(), (rng.choice([1, 1, 9, 61]),) * 2)
    behind, paint = (
        cv2.add(image, (rng.normal(0, 45),) * 4) for image in (behind, cv2.blur(piece(), (9, 9)))
    )
    return with_lookalikes(rng, behind, paint)


def random_linear(rng: Generator, zooms: tuple[float, ...], upright: bool = False) -> np.ndarray:
    """A scale and mirroring, and a quarter turn unless the picture must stay upright."""
    scale = np.exp(rng.triangular(*np.log(zooms)) + rng.normal(0, 0.08, 2))
    linear = np.diag(scale * [rng.choice([-1, 1]), 1 if upright else rng.choice([-1, 1])])
    return linear if upright else rng.permutation(linear)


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
    image = streak(image, rng, rng.uniform(2, 7)) if rng.random() < STREAKED_SHARE else image
    return degrade(recolour(image, rng, rng.uniform(0.2, 1.3)), rng, 0.15)


@dataclass(frozen=True)
class WheatBatches:
    pictures: Sequence[WheatPicture]
    textures: Textures
    rendered_share: float
    batch_size: int
    cropping: bool = True  # else the whole picture is shrunk to the crop's size
    augmentation: bool = True
    cutouts: Sequence[np.ndarray] = ()
    mistaken: Sequence[np.ndarray] = ()  # scenery in which the starting weights see ears
    _side_views: dict[int, WheatPicture] = field(default_factory=dict)

    def _side_view(self, seed: int) -> WheatPicture:
        if seed not in self._side_views:
            rng = np.random.default_rng([4, seed])
            headed = rng.random() > UNHEADED_SHARE
            self._side_views[seed] = WheatPicture(
                *side_view(rng, self.cutouts, self.textures, headed)
            )
        return self._side_views[seed]

    def _picture(self, rng: Generator) -> tuple[WheatPicture, np.ndarray]:
        """A picture, and a random 2x2 map that suits it."""
        if rng.random() >= self.rendered_share:
            picture = self.pictures[int(rng.integers(len(self.pictures)))]
            return picture, random_linear(rng, PHOTO_ZOOMS)
        if rng.random() < EMPTY_SHARE:
            if self.mistaken and rng.random() < MISTAKEN_SHARE:
                image = self.mistaken[int(rng.integers(len(self.mistaken)))]
            else:
                image = scenery(rng, self.textures)
            turn = np.sign(random_linear(rng, PHOTO_ZOOMS, upright=rng.random() < 0.5))
            return WheatPicture(image, np.zeros((0, 4))), turn
        picture = self._side_view(pool_seed(rng, SIDE_VIEW_POOL))
        return picture, random_linear(rng, SIDE_VIEW_ZOOMS, upright=rng.random() < 0.85)

    def _sample(self, rng: Generator) -> WheatPicture:
        picture, linear = self._picture(rng)
        linear = linear if self.augmentation else np.eye(2)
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
