"""Labelled pictures at the scale where the networks work, and rendered ones to check on."""

from pathlib import Path

import numpy as np
import torch

from edge.core import polylines
from edge.core.images import rescale
from edge.corn.detecting.outline import SIZE_PER_LEAF
from edge.corn.detecting.passes import BEST_PLANT_PX, coarse_scale
from edge.wheat.detecting.scale import fitting_scale, largest_scale, usual_scale
from models.data.corn import corn_scene
from models.data.organs import CornPicture
from models.data.textures import Textures
from models.data.wheat import WheatPicture
from models.labels.folder import Example

RENDERED_SCENES, RENDERED_SIZE = 60, (960, 576)
HELD_OUT_SEED = 2**31  # above any that a run can be given


def wheat_picture(example: Example) -> WheatPicture:
    """The detector scales a picture by the size of its boxes, whatever they hold."""
    picture = WheatPicture(example.read(), example.truth)
    scale = usual_scale(*picture.image.shape[:2])
    if len(picture.boxes):
        box_px = np.median((picture.boxes[:, 2:] - picture.boxes[:, :2]).max(1))
        scale = min(fitting_scale(box_px, scale), largest_scale(*picture.image.shape[:2]))
    return picture.scaled(scale)


def corn_picture(example: Example) -> CornPicture:
    image, organs = example.read(), example.truth
    scale = coarse_scale(*image.shape[:2])
    if len(organs):
        sizes = polylines.arc_lengths(organs.lines)[:, -1] * np.where(
            organs.is_leaf, SIZE_PER_LEAF, 1
        )
        scale = min(BEST_PLANT_PX / sizes.max(), 3.0)
    shift = (scale - 1) / 2  # pixels count from their centres
    moved = organs.moved(np.array([[scale, 0, shift], [0, scale, shift]]))
    return CornPicture(rescale(image, scale), moved)


def rendered_corn() -> list[list[Example]]:
    """Plants from a pool that training never draws on, each scene a group of its own."""
    with torch.random.fork_rng(devices=()):
        torch.default_generator.manual_seed(HELD_OUT_SEED)
        rngs = map(np.random.default_rng, range(RENDERED_SCENES))
        scenes = [corn_scene(rng, Textures(), RENDERED_SIZE) for rng in rngs]
    return [[Example(Path("rendered"), scene.image.copy, scene.organs)] for scene in scenes]
