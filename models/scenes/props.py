"""Things that stand near crops and are not crops, rooted at the origin."""

import numpy as np
from numpy.random import Generator

from edge.core.polylines import resample
from models.scenes.corn_leaves import leaf_green
from models.scenes.mesh import UP, Mesh, join, sheet, sweep, tube, wander


def weed(rng: Generator) -> Mesh:
    """A broad-leaved rosette or a tuft of grass."""
    green, grass = leaf_green(rng) * rng.uniform(0.9, 1.6), rng.random() < 0.25
    along = np.linspace(0, 1, 11)
    spread, blades = rng.uniform(0.5, 1.4), []
    for _ in range(rng.integers(5, 20)):
        azimuth, size = rng.uniform(0, 7), rng.uniform(90, 260)
        tilts = rng.uniform(0.05, spread) + along[1:] * rng.uniform(0, 1)
        midrib = sweep(rng.normal(0, [15, 0, 15]), size, tilts, np.full(10, azimuth))
        if grass:
            half_width = 3 * (1.05 - along)
        else:
            half_width = 2 + size * rng.uniform(0.1, 0.28) * np.sin(np.pi * along**1.6)
            half_width *= np.exp(0.15 * wander(rng, 11, 11))
        side = np.array([-np.sin(azimuth), rng.normal(0, 0.5), np.cos(azimuth)])
        across = np.linspace(-1, 1, 5)[:, None] * side + rng.normal(0, 0.13, (11, 5, 3))
        colour = green * np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, (10, 4, 1)))
        blades.append(sheet(midrib[:, None] + half_width[:, None, None] * across, colour))
    return join(blades)


def upright_plant(rng: Generator) -> Mesh:
    """A metre of something that is not corn: a bare pole, or a stalk with short or round leaves."""
    green, lean = leaf_green(rng), rng.normal(0, 0.05)
    tilts = lean + rng.uniform(0, 0.1) * wander(rng, 20, 6)
    stalk = sweep(np.zeros(3), 1000, tilts, np.zeros(20))
    is_bare, wood = rng.random() < 0.12, np.array([80, 130, 165]) * rng.uniform(0.3, 1.5)
    bark = wood if is_bare or rng.random() < 0.3 else green * 1.3
    parts = [tube(stalk, np.full(21, rng.uniform(3, 25 if is_bare else 9)), bark)]
    size = np.exp(rng.uniform(np.log(50), np.log(300)))
    width = rng.uniform(0.06 + size / 2200, 0.4)  # of its length, and so never a strap
    along, stalk_share = np.linspace(0, 1, 9), rng.uniform(0, 0.5)
    outline = np.sin(np.pi * ((along - stalk_share) / (1 - stalk_share)).clip(0)) ** 0.8
    spread, droop, lowest = rng.uniform(0.4, 1.4), rng.uniform(0, 1.3), rng.integers(1, 14)
    for _ in range(0 if is_bare else int(rng.uniform(2500, 8000) / size)):
        azimuth, reach = rng.uniform(0, 7), size * rng.uniform(0.6, 1.3)
        tilts = spread * rng.uniform(0.6, 1.3) + droop * along[1:]
        midrib = sweep(stalk[rng.integers(lowest, 21)], reach, tilts, np.full(8, azimuth))
        side = np.array([-np.sin(azimuth), rng.normal(0, 0.6), np.cos(azimuth)])
        across = np.linspace(-1, 1, 3)[:, None] * side + [[0, -0.2, 0], [0, 0, 0], [0, -0.2, 0]]
        half_width = 1 + reach * width * (1 - stalk_share) * outline
        colour = green * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, (8, 2, 1)))
        parts.append(sheet(midrib[:, None] + half_width[:, None, None] * across, colour))
    return join(parts)


def pot(rng: Generator) -> Mesh:
    radius, depth = rng.uniform(70, 140), rng.uniform(150, 280)
    axis = np.array([0, 1, 10, depth])[:, None] * -UP
    wall = rng.choice([235.0, 235.0, 40.0, 120.0]) * rng.uniform(0.85, 1.05, 3)
    colours = np.array([[45, 55, 70], wall, wall])[:, None]
    return tube(axis, radius * np.array([0.01, 1, 1.02, 0.85]), colours, 16)


def stake(rng: Generator, height_mm: float) -> Mesh:
    foot = np.array([rng.choice([-1, 1]) * rng.uniform(25, 120), 0, rng.uniform(0, 60)])
    axis = resample(np.array([foot, foot + height_mm * (UP + rng.normal(0, 0.03, 3))]), 12)
    colour = np.array([90, 130, 160]) * rng.uniform(0.3, 1.5)
    return tube(axis, np.full(12, rng.uniform(2.5, 7)), colour, 4)
