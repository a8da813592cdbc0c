"""Plants in one picture: a coarse look to find them, and a closer one at those of awkward size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.core import polylines, timing
from edge.core.images import rescale
from edge.corn.detecting.organs import Organ, find_organs
from edge.inference.networks import CORN
from edge.inference.runner import Runner

COARSE_PX = (960, 576)  # width and height
WIDE_ASPECT, PORTRAIT_PX = 1.6, 448
# The network is trained on plants of about this height or width.
BEST_PLANT_PX, GOOD_PLANT_PX = 400, (300, 490)
SIZE_PER_LEAF = 1.5
MARGIN_SHARE = 0.22
MAX_COLLAR_GAP_SHARE = 0.07  # of the plant's size
MIN_LEAVES = 2
LEAF_COUNTS, LEAST_SUPPORTS = (3, 4, 8), (0.85, 0.75, 0.6)
SAME_STEM_SHARE = 0.04


@dataclass(frozen=True)
class Outline:
    """A plant's 2D skeleton, with leaves from the lowest up."""

    stem: Organ
    leaves: tuple[Organ, ...]

    @cached_property
    def lines_px(self) -> np.ndarray:
        """(organs, points, 2), with the stem first."""
        return np.array([organ.px for organ in (self.stem, *self.leaves)])

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.lines_px.min((0, 1)), self.lines_px.max((0, 1))])

    @cached_property
    def size_px(self) -> float:
        """Its height or width, or more when its leaves are long for that, as a young plant's."""
        longest = polylines.arc_lengths(self.lines_px[1:]).max()
        return max(float(np.ptp(self.corners, axis=0).max()), SIZE_PER_LEAF * longest)

    @property
    def support(self) -> float:
        return (self.stem.support + float(np.mean([leaf.support for leaf in self.leaves]))) / 2

    @property
    def is_convincing(self) -> bool:
        """A stalk with a few blades turns up by chance in any grass, so it must be clear."""
        return bool(self.support >= np.interp(len(self.leaves), LEAF_COUNTS, LEAST_SUPPORTS))

    def gap_to(self, other: "Outline") -> float:
        """How far this stem runs from the other, as a share of the other plant's size."""
        gaps = polylines.nearest(other.stem.px, self.stem.px[::6])[1]
        return float(np.median(gaps)) / other.size_px


Look = Callable[[], list[Outline]]  # waits for the network


def coarse_scale(height: int, width: int) -> float:
    # A narrow or square picture is most likely filled by one plant; a wide one shows a row.
    if width < WIDE_ASPECT * height:
        return min(PORTRAIT_PX / max(height, width), 2.0)
    return min(COARSE_PX[0] / width, COARSE_PX[1] / height, 2.0)


def assemble(stems: list[Organ], leaves: list[Organ]) -> list[Outline]:
    """Give each leaf to the stem that its collar lies on."""
    if not stems or not leaves:
        return []
    lines = np.array([leaf.px for leaf in leaves])
    along, gaps = np.array([polylines.nearest(s.px, lines[:, 0]) for s in stems]).swapaxes(0, 1)
    leaf_sizes, outlines = SIZE_PER_LEAF * polylines.arc_lengths(lines)[:, -1], []
    for index, stem in enumerate(stems):
        sizes = np.maximum(leaf_sizes, polylines.length(stem.px))
        near = gaps[index] < MAX_COLLAR_GAP_SHARE * sizes
        own = sorted(np.flatnonzero(near & (gaps.argmin(0) == index)), key=along[index].__getitem__)
        if len(own) >= MIN_LEAVES:
            outlines.append(Outline(stem, tuple(leaves[leaf] for leaf in own)))
    return outlines


@timing.stage(timing.RESIZING)
def _look(runner: Runner, image: np.ndarray, corners: np.ndarray, scale: float) -> Look:
    (left, top), (right, bottom) = corners
    pending = runner.submit({"image": CORN.as_input(rescale(image[top:bottom, left:right], scale))})

    def finish() -> list[Outline]:
        stems, leaves = (
            [organ.moved(scale, corners[0]) for organ in organs]
            for organs in find_organs(**pending())
        )
        return assemble(stems, leaves)

    return finish


def _look_closer(runner: Runner, image: np.ndarray, plant: Outline) -> Outline | None:
    margin = MARGIN_SHARE * plant.size_px
    corners = (
        (plant.corners + np.array([[-margin], [margin]])).clip(0, image.shape[1::-1]).astype(int)
    )
    if (corners[1] - corners[0]).min() < 8:
        return None
    found = _look(runner, image, corners, BEST_PLANT_PX / plant.size_px)()
    same = [other for other in found if plant.gap_to(other) < 2 * SAME_STEM_SHARE]
    return min(same, key=plant.gap_to, default=None)


def start_looking(runner: Runner, image: np.ndarray) -> Look:
    """For the plants, from left to right."""
    scale, whole = coarse_scale(*image.shape[:2]), np.array([(0, 0), image.shape[1::-1]])
    first = _look(runner, image, whole, scale)

    def finish() -> list[Outline]:
        closer = min(2 * scale, CORN.max_width / max(image.shape[:2]))
        if (rough := first()) or closer <= 1.5 * scale:
            return _confirm(runner, image, rough, scale)
        return _confirm(runner, image, _look(runner, image, whole, closer)(), closer)

    return finish


def _confirm(
    runner: Runner, image: np.ndarray, rough: list[Outline], scale: float
) -> list[Outline]:
    plants: list[Outline] = []
    for glimpse in sorted(rough, key=lambda plant: -len(plant.leaves)):
        well_sized = GOOD_PLANT_PX[0] <= glimpse.size_px * scale <= GOOD_PLANT_PX[1]
        plant = glimpse if well_sized else _look_closer(runner, image, glimpse)
        if (
            plant
            and plant.is_convincing
            and all(plant.gap_to(other) > SAME_STEM_SHARE for other in plants)
        ):
            plants.append(plant)
    return sorted(plants, key=lambda plant: plant.stem.px[0, 0])
