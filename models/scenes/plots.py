"""A sown plot at any age, whose plants keep their places through the season."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.scenes import backdrops
from models.scenes.corn import CornPlant, grow_corn
from models.scenes.corn_leaves import field_habit
from models.scenes.stereo_rig import CornScene, photograph

FULL_HEIGHT_MM = (1600, 2150)
UNEVENNESS = 0.06  # of height between the plants of a plot
MAX_LEAN = 0.08  # sideways run over rise


@dataclass(frozen=True)
class SownPlot:
    seed: int
    spacing_mm: float = 200.0
    plants: int = 12  # in each row
    rows: int = 3

    def _plant(self, row: int, place: int, age: float | None, sway_mm: float) -> CornPlant:
        variety, rng = (
            np.random.default_rng([9, self.seed, *key]) for key in ((), (row + 1, place))
        )
        height = variety.uniform(*FULL_HEIGHT_MM) * np.exp(rng.normal(0, UNEVENNESS))
        height *= 1 if age is None else 0.08 + 0.62 * age**1.5
        aside = rng.normal(0, 0.1 * self.spacing_mm)
        lean = rng.normal(0, MAX_LEAN / 2, 3) * [1, 0, 1]
        habit = field_habit(variety, age is None)
        habit = replace(habit, green=habit.green * np.exp(rng.normal(0, 0.06, 3)))
        plant = grow_corn(rng, age is None, rng.uniform(0, 7), habit, age)
        top = plant.stem_mm[-1]
        stretch = height / -top[1]

        def stand(points: np.ndarray) -> np.ndarray:
            share = points[..., 1:2] / top[1]
            upright = (points - share * top * [1, 0, 1]) * [
                min(stretch, 1),
                stretch,
                min(stretch, 1),
            ]
            return upright + share * height * lean + (aside + share**2 * sway_mm) * np.eye(3)[0]

        return plant.moved(stand)

    def photograph(
        self, age: float | None = None, sway_mm: float = 0.0, portrait: bool = False
    ) -> CornScene:
        """`age` runs from 0 to 1 before the tassel, and is None after."""
        grow = partial(self._plant, age=age, sway_mm=sway_mm)
        front, *behind = ([grow(row, i) for i in range(self.plants)] for row in range(self.rows))
        rng = np.random.default_rng([10, self.seed])
        sky = backdrops.sky(rng, (1200, 560))
        size = (1080, 1920) if portrait else (1920, 1080)
        return photograph(rng, front, sky, size, spacing_mm=self.spacing_mm, rows_behind=behind)


def spaced_plants(seed: int, extra_distance_mm: float = 0.0) -> CornScene:
    """One or two grown plants that stand apart, before a curtain, the sky or weeds."""
    rng = np.random.default_rng([2027, seed])
    grown = [grow_corn(rng, True, rng.normal(0, 0.6)) for _ in range(1 + seed % 2)]
    wall = (backdrops.curtain, backdrops.sky, backdrops.weedy_soil)[seed % 3](rng, (1200, 560))
    distance_mm = rng.uniform(2900, 3300) + extra_distance_mm
    return photograph(rng, grown, wall, distance_mm=distance_mm, spacing_mm=1000)


def some_plot(seed: int) -> CornScene:
    """15 to 40 cm in the row, and one time in five before the tassel."""
    rng = np.random.default_rng([11, seed])
    spacing_mm = 150 * np.exp(rng.uniform(0, 1))
    plot = SownPlot(seed, spacing_mm, round(2400 / spacing_mm), int(rng.integers(2, 4)))
    return plot.photograph(rng.uniform(0.5, 1) if seed % 5 == 4 else None)
