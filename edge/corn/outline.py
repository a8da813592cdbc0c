"""Plants in one picture: a coarse look to find them, and a closer one at those of awkward size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge import polylines
from edge.corn.organs import Organ, find_organs
from edge.images import rescale
from edge.inference.networks import CORN
from edge.inference.runner import Runner

COARSE_PX = (960, 576)  # width and height
WIDE_ASPECT, PORTRAIT_PX = 1.6, 448
# The network is trained on plants of about this height or width.
BEST_PLANT_PX, GOOD_PLANT_PX = 360, (300, 430)
SIZE_PER_LEAF = 1.5
MARGIN_SHARE = 0.22
MAX_COLLAR_GAP_SHARE = 0.07  # of the plant's size
MIN_LEAVES, FEW_LEAVES = 2, 3
MIN_PLANT_SUPPORT, MIN_SEEDLING_SUPPORT = 0.55, 0.85
SAME_STEM_SHARE = 0.04


@dataclass(frozen=True)
class Outline:
    """A plant's 2D skeleton, with leaves from the lowest up."""

    stem: Organ
    leaves: tuple[Organ, ...]

    @property
    def corners(self) -> np.ndarray:
        points = np.concatenate([organ.px for organ in (self.stem, *self.leaves)])
        return np.array([points.min(0), points.max(0)])

    @cached_property
    def size_px(self) -> float:
        """Its height or width, or more when its leaves are long for that, as a young plant's."""
        longest = max(polylines.length(leaf.px) for leaf in self.leaves)
        return max(float(np.ptp(self.corners, axis=0).max()), SIZE_PER_LEAF * longest)

    @property
    def support(self) -> float:
        return (self.stem.support + float(np.mean([leaf.support for leaf in self.leaves]))) / 2

    @property
    def is_convincing(self) -> bool:
        """A stalk with two or three blades turns up by chance in any grass, so it must be clear."""
        return self.support >= (
            MIN_PLANT_SUPPORT if len(self.leaves) > FEW_LEAVES else MIN_SEEDLING_SUPPORT
        )

    def gap_to(self, other: "Outline") -> float:
        """How far this stem runs from the other, as a share of the other plant's size."""
        gaps = [polylines.nearest(other.stem.px, point)[1] for point in self.stem.px[::6]]
        return float(np.median(gaps)) / other.size_px


def coarse_scale(height: int, width: int) -> float:
    # A narrow or square picture is most likely filled by one plant; a wide one shows a row.
    if width < WIDE_ASPECT * height:
        return min(PORTRAIT_PX / max(height, width), 2.0)
    return min(COARSE_PX[0] / width, COARSE_PX[1] / height, 2.0)


def assemble(stems: list[Organ], leaves: list[Organ]) -> list[Outline]:
    """Give each leaf to the stem that its collar lies on."""
    attached: list[list[tuple[float, Organ]]] = [[] for _ in stems]
    for leaf in leaves if stems else ():
        places = [polylines.nearest(stem.px, leaf.px[0]) for stem in stems]
        owner = int(np.argmin([gap for _, gap in places]))
        along, gap = places[owner]
        size = max(polylines.length(stems[owner].px), 1.5 * polylines.length(leaf.px))
        if gap < MAX_COLLAR_GAP_SHARE * size:
            attached[owner].append((along, leaf))
    return [
        Outline(stem, tuple(leaf for _, leaf in sorted(own, key=lambda pair: pair[0])))
        for stem, own in zip(stems, attached, strict=True)
        if len(own) >= MIN_LEAVES
    ]


def _look(runner: Runner, image: np.ndarray, corners: np.ndarray, scale: float) -> list[Outline]:
    (left, top), (right, bottom) = corners
    found = runner.run({"image": CORN.as_input(rescale(image[top:bottom, left:right], scale))})
    stems, leaves = (
        [organ.moved(scale, corners[0]) for organ in organs] for organs in find_organs(**found)
    )
    return assemble(stems, leaves)


def _look_closer(runner: Runner, image: np.ndarray, plant: Outline) -> Outline | None:
    margin = MARGIN_SHARE * plant.size_px
    corners = (
        (plant.corners + np.array([[-margin], [margin]])).clip(0, image.shape[1::-1]).astype(int)
    )
    if (corners[1] - corners[0]).min() < 8:
        return None
    found = _look(runner, image, corners, BEST_PLANT_PX / plant.size_px)
    same = [other for other in found if plant.gap_to(other) < 2 * SAME_STEM_SHARE]
    return min(same, key=plant.gap_to, default=None)


def find_plants(runner: Runner, image: np.ndarray) -> list[Outline]:
    """From left to right."""
    scale = coarse_scale(*image.shape[:2])
    plants: list[Outline] = []
    whole = np.array([(0, 0), image.shape[1::-1]])
    rough = _look(runner, image, whole, scale)
    closer = min(2 * scale, CORN.max_width / max(image.shape[:2]))
    if not rough and closer > 1.5 * scale:
        scale, rough = closer, _look(runner, image, whole, closer)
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
