"""Draws meshes into layers, far faces first, and lays layers over pictures."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from edge.core.polylines import unit
from models.scenes.mesh import Mesh

SUPERSAMPLING = 3
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Camera:
    focal_px: float
    centre_px: tuple[float, float]
    position_mm: np.ndarray
    pitch_rad: float = 0.0  # positive looks down

    def view(self, points_mm: np.ndarray) -> np.ndarray:
        """World points in the camera's frame."""
        turn = cv2.Rodrigues(np.array([self.pitch_rad, 0.0, 0.0]))[0]
        return (points_mm - self.position_mm) @ turn.T

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        seen = self.view(points_mm)
        return seen[..., :2] / seen[..., 2:] * self.focal_px + self.centre_px


def light(mesh: Mesh, rng: Generator, gloss: float = 0.0) -> Mesh:
    """Sun and sky on thin leaves, with light through them, shine and patches of shadow."""
    quads = mesh.quads
    normals = unit(np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]))
    normals *= np.where(normals[:, 2:] > 0, -1, 1)
    sun = unit(rng.normal([0, -0.9, -0.5], [0.8, 0.3, 0.6]))
    facing = normals @ sun
    direct = np.where(facing > 0, facing, -facing * rng.uniform(0.1, 0.9))
    waves = np.sin(quads[:, 0] @ rng.normal(0, 0.015, (3, 4)) + rng.uniform(0, 7, 4)).sum(1)
    lit = (waves + rng.uniform(0, 4)).clip(0, 1)
    sun_share = rng.uniform(0.15, 0.75)
    shine = (normals @ unit(sun - [0, 0, 1])).clip(0) ** 20 * rng.uniform(0, 1) ** 2 * 130
    brightness = 1 - sun_share + 1.7 * sun_share * direct * lit
    # A waxy blade mirrors the sky where it faces up.
    sheen = gloss * (-normals[:, 1:2]).clip(0) ** 2 * [110, 95, 80]
    return Mesh(quads, mesh.colours * brightness[:, None] + (shine * lit)[:, None] + sheen)


def _rasterise(mesh: Mesh, camera: Camera, size: tuple[int, int], fourth: np.ndarray) -> np.ndarray:
    """Supersampled, with each face's value of `fourth` in the last channel."""
    order = np.argsort(-camera.view(mesh.quads.mean(1))[:, 2])
    corners = (camera.project(mesh.quads[order]) + 0.5) * SUPERSAMPLING - 0.5
    fixed_point = (corners * 2**SUBPIXEL_BITS).round().astype(np.int32)
    colours = np.c_[mesh.colours.clip(0, 255), fourth][order].tolist()
    canvas = np.zeros((size[1] * SUPERSAMPLING, size[0] * SUPERSAMPLING, 4), np.uint8)
    for quad, colour in zip(fixed_point, colours, strict=True):
        cv2.fillConvexPoly(canvas, quad, colour, cv2.LINE_8, SUBPIXEL_BITS)
    return canvas


def draw(mesh: Mesh, camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """A (height, width, BGRA) layer whose colours are already multiplied by its alpha."""
    canvas = _rasterise(mesh, camera, size, np.full(len(mesh.quads), 255))
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)


def draw_with_depth(
    mesh: Mesh, camera: Camera, size: tuple[int, int], levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A layer, and the least of the faces' `levels` (1 to 254) around each pixel, or 255."""
    canvas = _rasterise(mesh, camera, size, 255 - levels)
    nearness = cv2.extractChannel(canvas, 3)
    cv2.insertChannel(cv2.threshold(nearness, 0, 255, cv2.THRESH_BINARY)[1], canvas, 3)
    nearest = cv2.dilate(nearness, np.ones((5, 5), np.uint8))[1::SUPERSAMPLING, 1::SUPERSAMPLING]
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), 255 - nearest


def fit_around(mesh: Mesh, camera: Camera) -> tuple[Camera, tuple[int, int]]:
    """The camera that projects into a layer just large enough for the mesh, and that size."""
    corners = camera.project(mesh.quads).reshape(-1, 2)
    low = np.floor(corners.min(0)) - 2
    width, height = (corners.max(0) - low + 3).astype(int).tolist()
    centre_x, centre_y = camera.centre_px - low
    return replace(camera, centre_px=(centre_x, centre_y)), (width, height)


def draw_tight(mesh: Mesh, camera: Camera) -> tuple[np.ndarray, Camera]:
    fitted, size = fit_around(mesh, camera)
    return draw(mesh, fitted, size), fitted


def warp_layer(
    layer: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, tuple[slice, slice]] | None:
    """The moved layer and the part of a picture of this shape that it covers, if any."""
    height, width = layer.shape[:2]
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]]) @ matrix.T
    low = np.floor(corners.min(0) - 1).clip(0).astype(int)
    high = np.minimum(np.ceil(corners.max(0)), shape[1::-1]).astype(int)
    if (high <= low).any():
        return None
    local = matrix - np.c_[np.zeros((2, 2)), low]
    moved = cv2.warpAffine(layer, local, (high - low).tolist())
    return moved, np.s_[low[1] : high[1], low[0] : high[0]]


def blend(picture: np.ndarray, layer: np.ndarray) -> None:
    """Lay a layer over a picture of the same size, in place."""
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
    behind = cv2.multiply(picture, clear, scale=1 / 255)
    picture[:] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))


def paste(picture: np.ndarray, layer: np.ndarray, matrix: np.ndarray) -> None:
    if warped := warp_layer(layer, matrix, picture.shape):
        blend(picture[warped[1]], warped[0])


def placement(
    anchor: np.ndarray,
    target: np.ndarray,
    scale: float = 1.0,
    turn_rad: float = 0.0,
    mirrored: bool = False,
) -> np.ndarray:
    """The 2x3 matrix that takes `anchor` to `target`, scaling and turning around it."""
    cosine, sine = scale * np.cos(turn_rad), scale * np.sin(turn_rad)
    linear = np.array([[cosine, -sine], [sine, cosine]]) * [-1 if mirrored else 1, 1]
    return np.c_[linear, target - linear @ anchor]
