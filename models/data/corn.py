"""Pictures of corn to train on: rendered scenes, and crops of labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from models.data.augment import degrade, recolour
from models.data.corn_fields import add_weeds, field_scene, other_crop_scene
from models.data.corn_layers import Canvas, Layer, render_layer
from models.data.corn_targets import targets
from models.data.organs import NO_ORGANS, CornPicture
from models.data.pools import pool_seed
from models.data.textures import Textures, patch
from models.scenes import props
from models.scenes.backdrops import Size
from models.scenes.corn import grow_corn
from models.scenes.corn_leaves import field_habit
from models.scenes.mesh import join
from models.scenes.raster import Camera, blend, light, placement

CROP_SIZE = (320, 384)
PLANT_POOL = 2500
# Of rendered pictures. The rest show spaced or potted plants.
FIELD_SHARE, NO_CORN_SHARE = 0.56, 0.1
CURTAINED_SHARE = 0.68  # of fields
WALL_ODDS = {
    "curtain": 1.6, "chamber": 0.4, "sky": 0.6, "panorama": 1, "photo": 1.1, "weedy_soil": 3.7,
}  # fmt: skip
BACKLIT_SHARE = 0.25
GROUND_ODDS = {"soil": 1.0, "weedy_soil": 3, "photo": 1}


@cache
def plant_layer(seed: int) -> Layer:
    """One plant, at about the size at which the pipeline shows plants to the network."""
    rng = np.random.default_rng([3, seed])
    mature = rng.random() < 0.52
    plant = grow_corn(
        rng,
        mature,
        rng.normal(0, 0.4) if rng.random() < (0.5 if mature else 0.75) else rng.uniform(0, 7),
        field_habit(rng, mature) if rng.random() < 0.4 else None,
    )
    extent = np.ptp(plant.mesh.quads.reshape(-1, 3), axis=0).max()
    parts = [plant.mesh]
    if rng.random() < (0.06 if mature else 0.45):
        parts.append(props.pot(rng))
    if rng.random() < (0.04 if mature else 0.15):
        parts.append(props.stake(rng, extent * rng.uniform(0.2, 0.6)))
    distance, eye_height = extent * rng.uniform(1.15, 3), extent * rng.uniform(0.25, 0.8)
    size_px = rng.uniform(280, 470) if mature else rng.uniform(180, 420)
    position = np.array([distance * rng.normal(0, 0.2), -eye_height, -distance])
    camera = Camera(size_px * distance / extent, (0, 0), position, rng.normal(0.03, 0.08))
    return render_layer(plant, light(join(parts), rng), camera)


def spaced_scene(rng: Generator, textures: Textures, size: Size) -> CornPicture:
    width, height = size
    zoom = rng.uniform(0.85, 1.12) if rng.random() < 0.8 else rng.uniform(0.3, 0.85)
    count = rng.choice(4, p=[0.05, 0.5, 0.33, 0.12]) * (1 if zoom > 0.6 else 2)
    chosen = [plant_layer(pool_seed(rng, PLANT_POOL)) for _ in range(count)]
    # The crop is shorter than many plants, so it is aimed at roots and tops in turn.
    tall = zoom * (chosen[0].root_px[1] if chosen else 350)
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

    canvas = Canvas(size)
    spacing = zoom * rng.uniform(70, 190)
    middle = width * rng.uniform(0.25, 0.75)
    for order, (place, layer) in enumerate(zip(rng.permutation(count), chosen, strict=True)):
        root = np.array([middle + (place - (count - 1) / 2) * spacing, ground]) + rng.normal(
            0, 12, 2
        )
        scale, turn = zoom * rng.uniform(0.9, 1.1), rng.normal(0, 0.04)
        behind_mm = rng.normal(0, 60)
        if order == 0 and count > 1 and rng.random() < 0.3:  # it stands in the row behind
            scale, root = 0.75 * scale, np.array([rng.uniform(0, width), ground - 35 * zoom])
            behind_mm = 700
        matrix = placement(layer.root_px, root, scale, turn, rng.random() < 0.5)
        shade = rng.uniform(-1.4, 0) if backlit else rng.normal(0, 0.2)
        image = cv2.blur(layer.image, (3, 3)) if scale < 0.5 else layer.image
        if backlit and rng.random() < 0.3:  # glare eats whatever is thinner than a pixel
            image = cv2.multiply(image, cv2.merge([image[..., 3]] * 4), scale=1 / 255)
        tint = np.exp(shade + rng.normal(0, 0.08, 3))
        canvas.add(replace(layer, image=image), matrix, tint, behind_mm)
    blend(picture, canvas.image)
    add_weeds(picture, rng, ground, zoom)
    return canvas.labelled(picture)


def corn_scene(rng: Generator, textures: Textures, size: Size) -> CornPicture:
    kind, curtained = rng.random(), rng.random() < CURTAINED_SHARE
    if kind < NO_CORN_SHARE / 2:
        scene = other_crop_scene(rng, textures, size)
    elif kind < NO_CORN_SHARE:
        image = patch(textures.pick(rng, {"photo": 1}), rng, size, np.exp(rng.uniform(-0.3, 0.8)))
        scene = CornPicture(image, NO_ORGANS)
    elif kind > NO_CORN_SHARE + FIELD_SHARE:
        scene = spaced_scene(rng, textures, size)
    else:
        scene = field_scene(rng, textures, size, curtained)
        if curtained:  # the curtain is drawn after the camera, so nothing changes it
            return scene
    return replace(scene, image=degrade(recolour(scene.image, rng, 0.6), rng))


def random_view(picture: CornPicture, rng: Generator) -> CornPicture:
    """A crop around some organ, at a random scale, tilt and mirroring."""
    spots = picture.organs.lines.reshape(-1, 2)
    spot = rng.choice(spots) if len(spots) else rng.uniform(0, picture.image.shape[1::-1])
    target = rng.uniform(0.2, 0.8, 2) * CROP_SIZE
    scale = np.exp(rng.uniform(-0.35, 0.3))
    matrix = placement(spot, target, scale, rng.normal(0, 0.1), rng.random() < 0.5)
    image = cv2.warpAffine(picture.image, matrix, CROP_SIZE, borderMode=cv2.BORDER_REPLICATE)
    return CornPicture(degrade(recolour(image, rng, 0.7), rng), picture.organs.moved(matrix))


@dataclass(frozen=True)
class CornBatches:
    pictures: Sequence[CornPicture]
    textures: Textures
    priors: np.ndarray  # of the network's output rows for a picture of CROP_SIZE
    rendered_share: float
    batch_size: int

    def _sample(self, rng: Generator) -> dict[str, np.ndarray]:
        if self.pictures and rng.random() >= self.rendered_share:
            picture = random_view(self.pictures[int(rng.integers(len(self.pictures)))], rng)
        else:
            picture = corn_scene(rng, self.textures, CROP_SIZE)
        return {"images": picture.image, **targets(picture, CROP_SIZE, self.priors)}

    def __call__(self, rng: Generator) -> dict[str, np.ndarray]:
        samples = [self._sample(rng) for _ in range(self.batch_size)]
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
