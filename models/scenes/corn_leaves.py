"""Corn leaves: midribs that arch, kink and hang, and blades that twist, ripple and tear."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from edge.core.polylines import length, resample, tangents, unit
from models.scenes.mesh import Mesh, sheet, sweep, wander

BLADE_STEPS = 36
ACROSS_BLADE = np.array([-1, -0.55, -0.1, 0.1, 0.55, 1])
STRAW = np.array([85.0, 160.0, 185.0])


@dataclass(frozen=True)
class Habit:
    """What the leaves of one plant have in common."""

    green: np.ndarray
    angle_rad: float
    droop_rad: float
    width_share: float
    ripple: float
    twist_rad: float
    taper: float  # above 1, the tip is drawn out to a thread
    tatter: float
    midrib_contrast: float
    stalk_tint: tuple[float, float, float] = (1, 1, 1)
    dead_share: float = 0.25  # of the lowest leaves


def leaf_green(rng: Generator) -> np.ndarray:
    return rng.uniform(50, 160) * np.array([rng.uniform(0.12, 0.7), 1, rng.uniform(0.42, 0.9)])


def random_habit(rng: Generator, mature: bool) -> Habit:
    return Habit(
        green=leaf_green(rng) if rng.random() < 0.94 else STRAW * rng.uniform(0.6, 1.1),
        angle_rad=np.radians(rng.uniform(16 if mature else 12, 58)),
        droop_rad=np.radians(rng.uniform(35, 165) if mature else rng.uniform(75, 195)),
        width_share=rng.uniform(0.05, 0.14 if mature else 0.17),
        ripple=rng.uniform(0.05, 0.55 if mature else 0.7),
        twist_rad=rng.uniform(0.15, 0.9) * (1 if mature else rng.uniform(0.3, 1)),
        taper=rng.uniform(0.9, 1.3 if mature else 1.8),
        tatter=rng.uniform(0, 1) if mature and rng.random() < 0.55 else 0.0,
        midrib_contrast=rng.uniform(0, 1) ** 2,
    )


def field_habit(rng: Generator, mature: bool) -> Habit:
    """In a field, most plants have broad, whole blades, pale midribs and a yellower stalk."""
    habit = random_habit(rng, mature)
    if rng.random() < 0.6:  # long blades arch over early, and hang
        habit = replace(habit, droop_rad=np.radians(rng.uniform(130, 260)))
    if rng.random() < 0.45:
        return habit
    paleness = rng.uniform(1, 1.6)
    return replace(
        habit,
        width_share=rng.uniform(0.09, 0.15),
        ripple=rng.uniform(0.05, 0.35),
        tatter=0.0,
        midrib_contrast=rng.uniform(0.2, 1),
        stalk_tint=(paleness * rng.uniform(0.7, 1.1), paleness, paleness * rng.uniform(1, 1.5)),
        dead_share=rng.uniform(0, 0.9) if mature else 0.1,
    )


def grow_midrib(
    rng: Generator,
    collar: np.ndarray,
    size: float,
    azimuth: float,
    level: float,
    opening: float,
    habit: Habit,
) -> np.ndarray:
    along = np.linspace(0, 1, BLADE_STEPS)
    start = habit.angle_rad * np.exp(rng.normal(0, 0.22)) * (1.25 - 0.5 * level) * opening
    if level < 0.15 and rng.random() < 0.4:
        start += rng.uniform(0.2, 1.1)
    elif rng.random() < 0.03:  # broken at the collar
        start += rng.uniform(1, 2)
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


def grow_blade(
    rng: Generator, midrib: np.ndarray, azimuth: float, level: float, habit: Habit, steps: int
) -> Mesh:
    """The blade is broken off after `steps` of the midrib's."""
    count = len(midrib)
    along = np.linspace(0, 1, count)
    outline = (
        np.minimum(0.4 + 3.2 * along, 1) * (1 - along ** rng.uniform(1.8, 4)) ** habit.taper + 0.02
    )
    half_width = outline * habit.width_share * (0.75 * length(midrib) + 100) / 2
    colour = habit.green * np.exp(rng.normal(0, 0.1)) * np.ones((count - 1, 5, 1))
    if level < 0.25 and rng.random() < habit.dead_share:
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
    waves = np.sin((along * rng.uniform(14, 55) + wander(rng, count))[:, None] + phases)
    # A blade leaves the sheath as a deep trough, and flattens further out.
    trough = rng.uniform(0.1, 0.7) * (1.2 - along) + rng.uniform(0, 1.3) * np.exp(-5 * along)
    # Margins that curl back hide the midrib, which then shows in the middle of the outline.
    fold = trough[:, None] * (np.abs(ACROSS_BLADE) - rng.uniform(0, 0.6))
    lift = fold + habit.ripple * waves * ACROSS_BLADE**2
    ragged = np.exp(0.3 * habit.tatter * np.stack([wander(rng, count, 20) for _ in range(6)], 1))
    offsets = side[:, None] * ACROSS_BLADE[:, None] + face[:, None] * lift[..., None]
    blade = sheet(midrib[:, None] + offsets * (half_width[:, None] * ragged)[..., None], colour)

    wear = np.repeat([wander(rng, count - 1, 14) for _ in range(2)], [2, 3], axis=0).T
    wear = wear + rng.normal(0, 0.5, wear.shape) + [0.4, 0, -0.5, 0, 0.4]
    if rng.random() < 0.5 * habit.tatter:  # a stretch turned edge-on, too thin to see
        start = rng.integers(4, count - 8)
        wear[start : start + rng.integers(2, 6)] = np.inf
    wear[steps:] = np.inf
    return blade.keep(wear.ravel() < 3.5 - 2.7 * habit.tatter**0.5)
