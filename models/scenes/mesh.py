"""Surfaces as coloured quadrilaterals, in millimetres: x right, y down, z forward."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.core.polylines import tangents, unit

UP = np.array([0.0, -1.0, 0.0])


@dataclass(frozen=True)
class Mesh:
    quads: np.ndarray  # (faces, 4, 3)
    colours: np.ndarray  # (faces, BGR), 0 to 255

    def keep(self, faces: np.ndarray) -> "Mesh":
        return Mesh(self.quads[faces], self.colours[faces])


def join(meshes: Iterable[Mesh]) -> Mesh:
    quads, colours = zip(*((mesh.quads, mesh.colours) for mesh in meshes), strict=True)
    return Mesh(np.concatenate(quads), np.concatenate(colours))


def sheet(grid: np.ndarray, colours: np.ndarray) -> Mesh:
    """The faces between the points of a (rows, columns, 3) grid. Colours broadcast over faces."""
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    face_colours = np.broadcast_to(colours, (*quads.shape[:2], 3))
    return Mesh(quads.reshape(-1, 4, 3), face_colours.reshape(-1, 3))


def tube(axis: np.ndarray, radii: np.ndarray, colours: np.ndarray, sides: int = 6) -> Mesh:
    forward = tangents(axis)
    across = unit(np.cross(forward, [0.02, 0.01, 1.0]))
    turn = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    ring = across[:, None] * np.cos(turn) + np.cross(forward, across)[:, None] * np.sin(turn)
    return sheet(axis[:, None] + radii[:, None, None] * ring, colours)


def sweep(start: np.ndarray, size: float, tilts: np.ndarray, azimuths: np.ndarray) -> np.ndarray:
    """A curve of length `size` whose steps have these angles from upright and around it."""
    out = np.sin(tilts)
    steps = np.stack([out * np.cos(azimuths), -np.cos(tilts), out * np.sin(azimuths)], axis=1)
    return start + np.vstack([np.zeros(3), steps.cumsum(0)]) * size / len(steps)


def wander(rng: np.random.Generator, count: int, knots: int = 5) -> np.ndarray:
    """Slowly varying noise of about unit size."""
    return np.interp(np.linspace(0, knots - 1, count), np.arange(knots), rng.normal(size=knots))
