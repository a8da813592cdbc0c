"""Plants in one picture: a pass over all of it, and more over plants of an awkward size."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from edge.core import timing
from edge.core.images import rescale
from edge.corn.detecting.outline import NO_ROOTS, Outline, read_outlines
from edge.inference.networks import CORN
from edge.inference.runner import Runner

COARSE_PX = (960, 576)  # width and height
# The network is trained on plants of about this size, and copes with this ratio either way.
BEST_PLANT_PX, SIZE_TOLERANCE = 400, 1.3
MARGIN_SHARES = np.array([0.2, 0.1])  # of a plant's size, for what the first pass missed
# A faint stalk turns up in many crops, so it is corn only in a picture that has a sure plant.
MIN_PLANT_CONFIDENCE, SURE_PLANT_CONFIDENCE = 0.25, 0.9
SAME_STEM_SHARE = 0.025  # of a plant's size; sown stems stand at least 0.06 apart


@dataclass(frozen=True)
class Pass:
    outlines: list[Outline]  # in the picture's pixels
    scale: float

    def misfit(self, outline: Outline) -> float:
        """Above 1 for a plant that was too small or too large in this pass."""
        return abs(np.log(outline.size_px * self.scale / BEST_PLANT_PX) / np.log(SIZE_TOLERANCE))


def coarse_scale(height: int, width: int) -> float:
    return min(COARSE_PX[0] / width, COARSE_PX[1] / height, 2.0)


@timing.stage(timing.RESIZING)
def run_pass(
    runner: Runner,
    image: np.ndarray,
    scale: float | None = None,
    corners: np.ndarray | None = None,
    retouch: Callable[[np.ndarray], np.ndarray] = np.asarray,
    roots_px: np.ndarray = NO_ROOTS,
) -> Pass:
    """Over the window between `corners`, or all. `roots_px` are where plants are known to stand."""
    scale = scale or coarse_scale(*image.shape[:2])
    (left, top), (right, bottom) = [(0, 0), image.shape[1::-1]] if corners is None else corners
    shown = retouch(rescale(image[top:bottom, left:right], scale))
    outputs = runner.run({"image": CORN.as_input(shown)})
    found = read_outlines(**outputs, roots_px=(roots_px - [left, top] + 0.5) * scale - 0.5)
    likely = (plant for plant in found if plant.stem.confidence >= MIN_PLANT_CONFIDENCE)
    return Pass([p.moved(lambda px: (px + 0.5) / scale - 0.5 + [left, top]) for p in likely], scale)


def frame_plants(
    plants: list[Outline], size: tuple[int, ...], wanted_px: float
) -> tuple[np.ndarray, float]:
    """The corners of a window around these plants, and the scale at which to show it."""
    plant_px = float(np.median([plant.size_px for plant in plants]))
    spots, margin = np.vstack([plant.corners for plant in plants]), MARGIN_SHARES * plant_px
    low = (spots.min(0) - margin).clip(0, np.subtract(size, 1))
    corners = np.array([low, (spots.max(0) + margin).clip(low + 1, size)]).astype(int)
    return corners, min(wanted_px / plant_px, CORN.max_width / np.ptp(corners, axis=0).max())


def if_corn(plants: list[Outline]) -> list[Outline]:
    """Those plants, or none unless one of them is sure."""
    return plants if any(p.stem.confidence >= SURE_PLANT_CONFIDENCE for p in plants) else []


def _best_of(passes: list[Pass]) -> list[Outline]:
    rated = [
        (max(done.misfit(p), 1) - p.stem.confidence, p) for done in passes for p in done.outlines
    ]
    plants: list[Outline] = []
    for _, plant in sorted(rated, key=lambda entry: entry[0]):
        if all(min(plant.gaps_to([p]), p.gaps_to([plant])) > SAME_STEM_SHARE for p in plants):
            plants.append(plant)
    return sorted(if_corn(plants), key=lambda plant: plant.stem.px[0, 0])


def refine(runner: Runner, image: np.ndarray, first: Pass) -> list[Outline]:
    """The likely plants, from left to right."""
    passes, waiting = [first], [plant for plant in first.outlines if first.misfit(plant) > 1]
    while waiting:
        surest = max(waiting, key=lambda plant: plant.stem.confidence)
        ideal = Pass([], BEST_PLANT_PX / surest.size_px)
        alike = [plant for plant in waiting if ideal.misfit(plant) <= 1]
        waiting = [plant for plant in waiting if ideal.misfit(plant) > 1]
        corners, scale = frame_plants(alike, image.shape[1::-1], BEST_PLANT_PX)
        found = run_pass(runner, image, scale, corners).outlines
        # The window cuts other plants short.
        is_same = np.min([plant.gaps_to(found) for plant in alike], 0) < 3 * SAME_STEM_SHARE
        passes.append(Pass(list(compress(found, is_same)), scale))
    return _best_of(passes)


def find_outlines(runner: Runner, image: np.ndarray) -> list[Outline]:
    return refine(runner, image, run_pass(runner, image))
