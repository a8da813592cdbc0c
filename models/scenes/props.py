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
