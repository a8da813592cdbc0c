"""Corn plants from seedling to senescence, rooted at the origin.

Proportions follow Nebraska plots measured by Mural et al. 2022, with wider spreads.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from edge.core.polylines import length, points_at
from models.scenes.corn_leaves import (
    BLADE_STEPS,
    STRAW,
    Habit,
    grow_blade,
    grow_midrib,
    random_habit,
)
from models.scenes.mesh import Mesh, join, sweep, tube, wander


@dataclass(frozen=True)
class CornPlant:
    mesh: Mesh
    stem_mm: np.ndarray
    midribs_mm: list[np.ndarray]
    ear_axes_mm: list[np.ndarray]  # from the uppermost down, each from its joint on the stem
    has_tassel: bool

    @property
    def ear_mm(self) -> np.ndarray | None:
        return self.ear_axes_mm[0][0] if self.ear_axes_mm else None

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "CornPlant":
        mesh = replace(self.mesh, quads=move(self.mesh.quads))
        return CornPlant(
            mesh,
            move(self.stem_mm),
            [move(line) for line in self.midribs_mm],
            [move(line) for line in self.ear_axes_mm],
            self.has_tassel,
        )


@dataclass(frozen=True)
class _Build:
    mature: bool
    stem: np.ndarray
    radius: float
    collar_shares: np.ndarray  # of the stem's length
    longest_leaf: float

    def collar_level(self, rank: int, below_mm: float = 0.0) -> np.ndarray:
        return points_at(self.stem, self.collar_shares[rank] * length(self.stem) - below_mm)


def _random_build(rng: Generator, mature: bool, age: float | None) -> _Build:
    if mature:
        height, count = rng.uniform(1300, 2500), int(rng.integers(8, 16))
        longest, radius = rng.uniform(520, 960), rng.uniform(7, 15)
        shares = np.linspace(rng.uniform(0.03, 0.2), rng.uniform(0.68, 0.87), count)
    else:
        age = rng.random() ** 0.7 if age is None else age
        height = (130 + 1200 * age**1.5) * rng.uniform(0.65, 1.3)
        count = int(rng.integers(3, 6) + age * rng.uniform(6, 12))
        longest = (280 + 750 * age**0.8) * rng.uniform(0.8, 1.25)
        radius = (3.5 + 12 * age) * rng.uniform(0.8, 1.35)
        crowding = np.linspace(1, 0, count) ** rng.uniform(1, 2)
        shares = 0.97 - crowding * rng.uniform(0.55, 0.88)
    shares = np.sort(shares + rng.normal(0, 0.16 / count, count)).clip(0.02, 0.99)

    lean = rng.normal(0, 0.07 if rng.random() < 0.88 else 0.35)
    tilts = lean + np.linspace(0, rng.normal(0, 0.1), 60) + 0.025 * wander(rng, 60, 12)
    stem = sweep(np.zeros(3), height, tilts, np.full(60, rng.uniform(0, 2 * np.pi)))
    return _Build(mature, stem, radius, shares, longest)


def grow_corn(
    rng: Generator,
    mature: bool,
    azimuth_rad: float,
    habit: Habit | None = None,
    age: float | None = None,
) -> CornPlant:
    """`azimuth_rad` is the plane of the leaves: 0 spreads them across the picture.

    `age` runs from 0 to 1 for a plant that is not mature.
    """
    habit = habit or random_habit(rng, mature)
    build = _random_build(rng, mature, age)
    shares, count = build.collar_shares, len(build.collar_shares)
    scatter, spiral = rng.uniform(0.1 if mature else 0.03, 0.55), rng.normal(0, 0.06)
    azimuths = azimuth_rad + np.pi * (np.arange(count) + rng.integers(2))
    azimuths += rng.normal(0, scatter, count) + spiral * (np.arange(count) - count / 2)
    midribs, parts = _leaves(rng, build, habit, azimuths)
    parts.append(_stalk(rng, build.stem, build.radius, shares, habit, mature))
    if mature:
        parts.append(_tassel(rng, build.stem, shares[-1], habit))

    ears = []
    if mature and rng.random() < 0.75:
        upper = int(np.abs(shares - rng.uniform(0.3, 0.58)).argmin())
        for rank in range(upper, max(upper - rng.choice([1, 2], p=[0.8, 0.2]), -1), -1):
            tilts = np.full(10, rng.uniform(0.1, 0.5))
            turns = np.full(10, azimuths[rank] + rng.normal(0, 0.3))
            ears.append(sweep(build.collar_level(rank), rng.uniform(190, 340), tilts, turns))
            parts.append(_ear(rng, ears[-1], habit))
    return CornPlant(join(parts), build.stem, midribs, ears, mature)


def _leaves(
    rng: Generator, build: _Build, habit: Habit, azimuths: np.ndarray
) -> tuple[list[np.ndarray], list[Mesh]]:
    midribs, parts = [], []
    unfurling, whorl = rng.uniform(2.5, 7), 0 if build.mature else rng.uniform(0.3, 0.95)
    longest_at = 0.5 if build.mature else 0.56
    for rank, azimuth in enumerate(azimuths):
        level = rank / (len(azimuths) - 1)
        # The youngest leaves stand rolled in the whorl, and those below rise with them at first.
        opening = 1.0 if build.mature else float(np.clip((1.04 - level) * unfurling, 0.15, 1))
        size = build.longest_leaf * (1 - rng.uniform(1.3, 2.5) * (level - longest_at) ** 2)
        size *= rng.uniform(0.85, 1.1) * (1 - (1 - opening) * rng.uniform(0.3, 0.85))
        leaf_habit = replace(
            habit,
            ripple=habit.ripple * opening,
            angle_rad=habit.angle_rad * (1 - whorl * level**2),
            width_share=habit.width_share / opening**0.3,
        )
        # The collar lies on the sheath, which wraps the stem and flares at its upper end.
        flare = build.radius * (1.1 - 0.5 * level) * rng.uniform(1, 1.9) * opening
        flare += rng.uniform(2, 11) if build.mature else 0
        collar = build.collar_level(rank) + flare * np.array([np.cos(azimuth), 0, np.sin(azimuth)])
        midrib = grow_midrib(rng, collar, size, azimuth, level, opening, leaf_habit)
        broken = rng.random() < (0.25 if level < 0.25 else 0.05)
        steps = int(rng.uniform(0.3, 0.9) * BLADE_STEPS) if broken else BLADE_STEPS
        midribs.append(midrib[: steps + 1])
        parts.append(grow_blade(rng, midrib, azimuth, level, leaf_habit, steps))
        sheath = np.linspace(build.collar_level(rank, rng.uniform(2, 4) * flare), collar, 3)
        parts.append(tube(sheath, np.full(3, build.radius * (0.7 - 0.35 * level)), habit.green, 4))
    return midribs, parts


def _stalk(
    rng: Generator, stem: np.ndarray, radius: float, shares: np.ndarray, habit: Habit, mature: bool
) -> Mesh:
    along = np.linspace(0, 1, len(stem))
    taper = [1, 0.9, 0.5, 0.25, 0.2] if mature else [0.9, 1.1, 1.1, 0.9, 0.5]
    places = [0, 0.4, shares[-1] - 0.03, min(shares[-1] + 0.03, 0.999), 1]
    sheaths = np.exp(-(((along[:, None] - shares) / 0.012) ** 2)).sum(1).clip(0, 1)
    radii = radius * np.interp(along, places, taper) * (1 + rng.uniform(0, 0.45) * sheaths)
    radii *= np.exp(0.18 * habit.tatter * wander(rng, len(stem), 30))
    colour = habit.green * habit.stalk_tint * rng.uniform(0.8, 1.3) * np.ones((len(stem) - 1, 6, 1))
    if rng.random() < 0.25:
        colour += (np.array([40, 40, 70]) - colour) * (1 - along[1:, None, None]) ** 3
    stalk = tube(stem, radii, colour * np.exp(rng.normal(0, 0.1, (len(stem) - 1, 6, 1))))
    # Glare and passing leaves hide stretches of the upper stem.
    hidden = wander(rng, len(stem) - 1, 25) * along[1:] > 2.5 - 1.7 * habit.tatter
    hidden[-3:] = False
    scraps = []
    for _ in range(int(6 * habit.tatter * rng.random())):  # loose husks and torn sheaths
        tilts = rng.uniform(0, 1) + np.linspace(0, rng.uniform(0, 2), 4)
        azimuths = np.full(4, rng.uniform(0, 7))
        axis = sweep(stem[rng.integers(10, len(stem) - 8)], rng.uniform(40, 130), tilts, azimuths)
        scraps.append(tube(axis, rng.uniform(2, 14, 5), habit.green * rng.uniform(0.6, 1.4), 3))
    return join([stalk.keep(np.repeat(~hidden, 6)), *scraps])


def _tassel(rng: Generator, stem: np.ndarray, last_leaf_share: float, habit: Habit) -> Mesh:
    height = length(stem)
    free = height * (1 - last_leaf_share)
    colour = habit.green + (STRAW * [rng.uniform(0.5, 1), 1, 1] - habit.green) * rng.uniform(0, 1.1)
    axes = [points_at(stem, np.linspace(height - 0.55 * free, height, 11))]
    spread, fork = rng.uniform(0.1, 0.9), rng.uniform(0.4, 0.8)
    for _ in range(rng.integers(0, 15)):
        below_top = free * fork * rng.uniform(0.8, 1.2)
        tilts = spread * rng.uniform(0.4, 1.3) * np.linspace(1, rng.uniform(1, 2.2), 10)
        start, size = points_at(stem, height - below_top), below_top * rng.uniform(0.5, 0.98)
        axes.append(sweep(start, size, tilts, np.full(10, rng.uniform(0, 7))))
    thickness = rng.uniform(1.5, 8)
    tassel = join(
        tube(
            axis,
            thickness * rng.uniform(0.3, 1.5, 11),
            colour * rng.uniform(0.7, 1.3, (10, 1, 1)),
            3,
        )
        for axis in axes
    )
    return tassel.keep(np.repeat(rng.random(10 * len(axes)) > 0.3 * habit.tatter, 3))


def _ear(rng: Generator, axis: np.ndarray, habit: Habit) -> Mesh:
    outline = np.array([0.4, 0.65, 0.85, 1, 1, 0.97, 0.9, 0.78, 0.6, 0.42, 0.2])
    husk = habit.green * 1.2 + (STRAW - habit.green) * rng.uniform(0, 0.6)
    parts = [tube(axis, outline * rng.uniform(15, 30), husk * rng.uniform(0.88, 1.12, (1, 6, 1)))]
    silk = np.array([40.0, 60, 110]) * rng.uniform(0.5, 2)
    for _ in range(rng.integers(0, 6)):
        curl = np.linspace(0.3, rng.uniform(1, 3), 4)
        strand = sweep(axis[-1], rng.uniform(30, 80), curl, np.full(4, rng.uniform(0, 7)))
        parts.append(tube(strand, np.full(5, 2.5), silk, 3))
    return join(parts)
