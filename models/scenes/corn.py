"""Corn plants from seedling to senescence, rooted at the origin.

Proportions follow Nebraska plots measured by Mural et al. 2022, with wider spreads.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.polylines import length, points_at, resample, tangents, unit
from models.scenes.mesh import Mesh, join, sheet, sweep, tube, wander

BLADE_STEPS = 36
ACROSS_BLADE = np.array([-1, -0.55, -0.1, 0.1, 0.55, 1])
STRAW = np.array([85.0, 160.0, 185.0])


@dataclass(frozen=True)
class CornPlant:
    mesh: Mesh
    stem_mm: np.ndarray
    midribs_mm: list[np.ndarray]
    ear_mm: np.ndarray | None  # where the uppermost ear joins the stem


@dataclass(frozen=True)
class _Habit:
    """What the leaves of one plant have in common."""

    green: np.ndarray
    angle_rad: float
    droop_rad: float
    width_share: float
    ripple: float
    twist_rad: float
    tatter: float
    midrib_contrast: float


def leaf_green(rng: Generator) -> np.ndarray:
    return rng.uniform(50, 160) * np.array([rng.uniform(0.12, 0.7), 1, rng.uniform(0.42, 0.9)])


def grow_corn(rng: Generator, mature: bool, azimuth_rad: float) -> CornPlant:
    """`azimuth_rad` is the plane of the leaves: 0 spreads them across the picture."""
    habit = _Habit(
        green=leaf_green(rng) if rng.random() < 0.94 else STRAW * rng.uniform(0.6, 1.1),
        angle_rad=np.radians(rng.uniform(16, 58)),
        droop_rad=np.radians(rng.uniform(35 if mature else 65, 165)),
        width_share=rng.uniform(0.04, 0.13) if mature else rng.uniform(0.04, 0.11),
        ripple=rng.uniform(0.05, 0.55),
        twist_rad=rng.uniform(0.15, 0.9),
        tatter=rng.uniform(0, 1) if mature and rng.random() < 0.55 else 0.0,
        midrib_contrast=rng.uniform(0, 1) ** 2,
    )
    if mature:
        height, count = rng.uniform(1300, 2500), int(rng.integers(8, 16))
        longest, radius = rng.uniform(520, 960), rng.uniform(7, 15)
        shares = np.linspace(rng.uniform(0.03, 0.2), rng.uniform(0.68, 0.87), count)
    else:
        age = rng.random()
        height, count = 130 + 1200 * age**1.5, int(rng.integers(3, 6) + age * rng.uniform(5, 10))
        longest, radius = (280 + 750 * age**0.8) * rng.uniform(0.8, 1.25), (3.5 + 12 * age)
        crowding = np.linspace(1, 0, count) ** rng.uniform(1, 1.7)
        shares = 0.97 - crowding * rng.uniform(0.55, 0.88)
    shares = np.sort(shares + rng.normal(0, 0.16 / count, count)).clip(0.02, 0.99)

    lean = rng.normal(0, 0.07 if rng.random() < 0.92 else 0.35)
    tilts = lean + np.linspace(0, rng.normal(0, 0.1), 60) + 0.025 * wander(rng, 60, 12)
    stem = sweep(np.zeros(3), height, tilts, np.full(60, rng.uniform(0, 2 * np.pi)))
    parts = [_stalk(rng, stem, radius, shares, habit, mature)]
    if mature:
        parts.append(_tassel(rng, stem, shares[-1], habit))

    midribs = []
    scatter, spiral = rng.uniform(0.1, 0.55), rng.normal(0, 0.06)
    azimuths = azimuth_rad + np.pi * (np.arange(count) + rng.integers(2))
    azimuths += rng.normal(0, scatter, count) + spiral * (np.arange(count) - count / 2)
    for rank, (share, azimuth) in enumerate(zip(shares, azimuths, strict=True)):
        level = rank / (count - 1)
        size = longest * (1 - rng.uniform(1.3, 2.5) * (level - 0.5) ** 2) * rng.uniform(0.85, 1.1)
        # The youngest leaves stand rolled in the whorl.
        opening = 1.0 if mature else float(np.clip((1.06 - level) * 2.6, 0.15, 1))
        # The collar lies on the sheath, which wraps the stem and flares at its upper end.
        flare = radius * (1.1 - 0.5 * level) * rng.uniform(1, 1.9) * opening
        collar = points_at(stem, share * height) + flare * np.array(
            [np.cos(azimuth), 0, np.sin(azimuth)]
        )
        midribs.append(_midrib(rng, collar, size, azimuth, level, opening, habit))
        parts.append(_blade(rng, midribs[-1], azimuth, level, habit))
        sheath = np.linspace(points_at(stem, share * height - 4 * flare), collar, 3)
        parts.append(tube(sheath, np.full(3, radius * (0.7 - 0.35 * level)), habit.green, 4))

    ear = None
    if mature and rng.random() < 0.75:
        upper = int(np.abs(shares - rng.uniform(0.3, 0.58)).argmin())
        ear = points_at(stem, shares[upper] * height)
        for rank in range(upper, max(upper - rng.choice([1, 2], p=[0.8, 0.2]), -1), -1):
            parts.append(_ear(rng, points_at(stem, shares[rank] * height), azimuths[rank], habit))
    return CornPlant(join(parts), stem, midribs, ear)


def _midrib(
    rng: Generator,
    collar: np.ndarray,
    size: float,
    azimuth: float,
    level: float,
    opening: float,
    habit: _Habit,
) -> np.ndarray:
    along = np.linspace(0, 1, BLADE_STEPS)
    start = habit.angle_rad * np.exp(rng.normal(0, 0.22)) * (1.25 - 0.5 * level) * opening
    if level < 0.15 and rng.random() < 0.4:
        start += rng.uniform(0.2, 1.1)
    droop = habit.droop_rad * rng.uniform(0.5, 1.35) * (1.1 - 0.4 * level**3) * opening**1.5
    bend = along ** rng.uniform(0.8, 2.2)
    if rng.random() < 0.45:
        kink = 1 / (1 + np.exp((rng.uniform(0.3, 0.85) - along) * rng.uniform(8, 50)))
        bend += rng.uniform(0.3, 1) * (kink - bend)
    tilts = np.minimum(start + droop * bend, rng.uniform(2.75, 3.35))
    tilts += wander(rng, BLADE_STEPS, 10) * rng.uniform(0.02, 0.16 + 0.1 * habit.tatter) * opening
    midrib = sweep(collar, size, tilts, azimuth + along * rng.normal(0, 0.35))
    midrib[:, 1] = np.minimum(midrib[:, 1], 60)  # tips lie on the ground
    return resample(midrib, BLADE_STEPS + 1)


def _blade(rng: Generator, midrib: np.ndarray, azimuth: float, level: float, habit: _Habit) -> Mesh:
    count = len(midrib)
    along = np.linspace(0, 1, count)
    outline = np.minimum(0.4 + 3.2 * along, 1) * (1 - along ** rng.uniform(1.8, 4)) + 0.03
    half_width = outline * habit.width_share * (0.75 * length(midrib) + 100) / 2
    colour = habit.green * np.exp(rng.normal(0, 0.1)) * np.ones((count - 1, 5, 1))
    if level < 0.25 and rng.random() < 0.25:
        colour[:] = STRAW * rng.uniform(0.45, 1.1)
        half_width *= rng.uniform(0.35, 0.8)
    elif rng.random() < 0.15:
        colour += (STRAW - colour) * along[1:, None, None] ** rng.uniform(2, 8)
    colour[:, 2] += (np.array([130, 200, 170]) - colour[:, 2]) * 0.7 * habit.midrib_contrast
    colour *= np.exp(rng.normal(0, 0.04 + 0.14 * habit.tatter, (count - 1, 5, 1)))

    forward = tangents(midrib)
    level_side = np.array([-np.sin(azimuth), 0, np.cos(azimuth)])
    face = unit(np.cross(forward, level_side))
    side = np.cross(face, forward)
    twist = habit.twist_rad * (wander(rng, count, 4) * (0.4 + along) + rng.normal() * along)
    cosine, sine = np.cos(twist)[:, None], np.sin(twist)[:, None]
    side, face = side * cosine + face * sine, face * cosine - side * sine

    phases = rng.uniform(0, 7, 2)[(ACROSS_BLADE > 0).astype(int)]
    waves = np.sin((along * rng.uniform(22, 55) + wander(rng, count))[:, None] + phases)
    fold = rng.uniform(0.1, 0.7) * (1.2 - along[:, None]) * np.abs(ACROSS_BLADE)
    lift = fold + habit.ripple * waves * ACROSS_BLADE**2
    ragged = np.exp(0.3 * habit.tatter * np.stack([wander(rng, count, 20) for _ in range(6)], 1))
    offsets = side[:, None] * ACROSS_BLADE[:, None] + face[:, None] * lift[..., None]
    blade = sheet(midrib[:, None] + offsets * (half_width[:, None] * ragged)[..., None], colour)

    wear = np.repeat([wander(rng, count - 1, 14) for _ in range(2)], [2, 3], axis=0).T
    wear = wear + rng.normal(0, 0.5, wear.shape) + [0.4, 0, -0.5, 0, 0.4]
    if rng.random() < 0.5 * habit.tatter:  # a stretch turned edge-on, too thin to see
        start = rng.integers(4, count - 8)
        wear[start : start + rng.integers(2, 6)] = np.inf
    return blade.keep(wear.ravel() < 3.5 - 2.7 * habit.tatter**0.5)


def _stalk(
    rng: Generator, stem: np.ndarray, radius: float, shares: np.ndarray, habit: _Habit, mature: bool
) -> Mesh:
    along = np.linspace(0, 1, len(stem))
    taper = [1, 0.9, 0.5, 0.25, 0.2] if mature else [0.9, 1.1, 1.1, 0.9, 0.5]
    places = [0, 0.4, shares[-1] - 0.03, min(shares[-1] + 0.03, 0.999), 1]
    sheaths = np.exp(-(((along[:, None] - shares) / 0.012) ** 2)).sum(1).clip(0, 1)
    radii = radius * np.interp(along, places, taper) * (1 + rng.uniform(0, 0.45) * sheaths)
    radii *= np.exp(0.18 * habit.tatter * wander(rng, len(stem), 30))
    colour = habit.green * rng.uniform(0.8, 1.3) * np.ones((len(stem) - 1, 6, 1))
    if rng.random() < 0.25:
        colour += (np.array([40, 40, 70]) - colour) * (1 - along[1:, None, None]) ** 3
    stalk = tube(stem, radii, colour * np.exp(rng.normal(0, 0.1, (len(stem) - 1, 6, 1))))
    # Glare and passing leaves hide stretches of the upper stem.
    hidden = wander(rng, len(stem) - 1, 25) * along[1:] > 2.5 - 1.7 * habit.tatter
    hidden[-3:] = False
    scraps = []
    for _ in range(int(6 * habit.tatter * rng.random())):  # loose husks and torn sheaths
        tilts, azimuths = (
            rng.uniform(0, 1) + np.linspace(0, rng.uniform(0, 2), 4),
            np.full(4, rng.uniform(0, 7)),
        )
        axis = sweep(stem[rng.integers(10, len(stem) - 8)], rng.uniform(40, 130), tilts, azimuths)
        scraps.append(tube(axis, rng.uniform(2, 14, 5), habit.green * rng.uniform(0.6, 1.4), 3))
    return join([stalk.keep(np.repeat(~hidden, 6)), *scraps])


def _tassel(rng: Generator, stem: np.ndarray, last_leaf_share: float, habit: _Habit) -> Mesh:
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


def _ear(rng: Generator, joint: np.ndarray, azimuth: float, habit: _Habit) -> Mesh:
    tilts, azimuths = np.full(10, rng.uniform(0.1, 0.5)), np.full(10, azimuth + rng.normal(0, 0.3))
    axis = sweep(joint, rng.uniform(190, 340), tilts, azimuths)
    outline = np.array([0.4, 0.65, 0.85, 1, 1, 0.97, 0.9, 0.78, 0.6, 0.42, 0.2])
    husk = habit.green * 1.2 + (STRAW - habit.green) * rng.uniform(0, 0.6)
    parts = [tube(axis, outline * rng.uniform(15, 30), husk * rng.uniform(0.88, 1.12, (1, 6, 1)))]
    silk = np.array([40.0, 60, 110]) * rng.uniform(0.5, 2)
    for _ in range(rng.integers(0, 6)):
        curl = np.linspace(0.3, rng.uniform(1, 3), 4)
        strand = sweep(axis[-1], rng.uniform(30, 80), curl, azimuths[:4] + rng.normal())
        parts.append(tube(strand, np.full(5, 2.5), silk, 3))
    return join(parts)
