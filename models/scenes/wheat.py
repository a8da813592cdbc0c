"""Wheat canopies seen from the side or at a slant, still or swaying."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.backdrops import Size, as_bytes, clouds
from models.scenes.raster import paste, placement

GREEN, GOLD = np.array([85.0, 160, 125]), np.array([80.0, 170, 225])
DRAWN_EAR_PX = 130  # ears are drawn large and then shrunk, which smooths their edges


@dataclass(frozen=True)
class Variety:
    colour: np.ndarray
    awn_share: float  # of the ear's length
    plumpness: float
    contrast: float
    ear_px: float
    nod_rad: float
    grain: float = 0.0

    @staticmethod
    def random(rng: Generator) -> "Variety":
        colour = GREEN + (GOLD - GREEN) * rng.uniform(-0.1, 1.1)
        return Variety(
            colour=colour * np.array([rng.uniform(0.55, 1.5), 1, 1]) * rng.uniform(0.8, 1.1),
            awn_share=rng.uniform(0.3, 0.9) if rng.random() < 0.65 else 0.06,
            plumpness=rng.uniform(0.075, 0.135),
            contrast=rng.uniform(0.15, 0.55),
            ear_px=np.exp(rng.uniform(3.4, 4.8)),
            nod_rad=rng.uniform(0.08, 0.6),
            grain=rng.uniform(0, 0.25),
        )


@dataclass(frozen=True)
class Culm:
    """One stalk with its ear, as a layer."""

    layer: np.ndarray
    neck: np.ndarray  # where the ear starts, in the layer
    outline: np.ndarray  # points on the ear's edge, without its awns


def _points(points: np.ndarray) -> np.ndarray:
    return (points * 8).round().astype(np.int32)


def _heading(angle: np.ndarray | float) -> np.ndarray:
    return np.stack([np.sin(angle), -np.cos(angle)], axis=-1)


def draw_culm(rng: Generator, variety: Variety) -> Culm:
    size = DRAWN_EAR_PX
    layer: np.ndarray = np.zeros((5 * size, 3 * size, 4), np.uint8)
    neck = np.array([1.5, 2.0]) * size
    colour = variety.colour * np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.03, 3))

    def ink(brightness: float, paleness: float = 0.0) -> list[float]:
        return [*(colour * brightness + 70 * paleness).clip(0, 255).tolist(), 255]

    nod = rng.normal(0, variety.nod_rad)
    stalk = neck - np.cumsum(_heading(nod * np.exp(-np.arange(20) / 3)), axis=0) * size * 0.15
    cv2.polylines(layer, [_points(np.vstack([neck, stalk]))], False, ink(0.85), 3, cv2.LINE_AA, 3)

    count = int(rng.integers(14, 24))
    angles = nod * np.linspace(1, rng.uniform(1, 1.8), count)
    axis = neck + np.cumsum(_heading(angles), axis=0) * size * 0.9 / count
    radius = variety.plumpness * size * rng.uniform(0.85, 1.15)
    sunny_side, splay = rng.uniform(-0.2, 0.2), rng.uniform(0.25, 0.6)
    sides = (-1, 1) if rng.random() < 0.5 else (-1, 1, 0)
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    outline = []
    for rank in reversed(range(count)):
        girth = radius * (0.55 + 0.45 * np.sin(np.pi * (rank + 1) / (count + 1)) ** 0.6)
        for side in sides[rank % 2 :: 2] if len(sides) == 2 else sides[: 2 + rank % 2]:
            angle = angles[rank] + side * splay + rng.normal(0, 0.1)
            along, across = _heading(angle), _heading(angle + np.pi / 2)
            centre = axis[rank] + _heading(angles[rank] + np.pi / 2) * side * girth * 0.5
            grain = along * np.cos(turn) * size * 0.075
            grain = grain + across * np.sin(turn) * (1 - 0.35 * np.cos(turn)) * girth * 0.5
            tone = 1 + side * sunny_side + rng.normal(0, 0.08)
            awn = _heading(angles[rank] + side * splay * 0.6 + rng.normal(0, 0.13))
            awn_end = centre + awn * size * variety.awn_share * rng.uniform(0.6, 1.1)
            cv2.polylines(
                layer,
                [_points(np.array([centre, awn_end]))],
                False,
                ink(tone, 0.3),
                1,
                cv2.LINE_AA,
                3,
            )
            shades = (
                (1.0, ink(tone - variety.contrast)),
                (0.78, ink(tone)),
                (0.4, ink(tone, 2 * variety.contrast)),
            )
            for share, shade in shades:
                cv2.fillConvexPoly(layer, _points(centre + grain * share), shade, cv2.LINE_AA, 3)
            outline.append(centre + grain)
    # The stalk sinks into the shade of the canopy.
    fade = np.interp(np.arange(len(layer)), [3 * size, 5 * size], [1, 0]).astype(np.float32)
    shrink = variety.ear_px / size
    layer = cv2.resize(layer, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    if variety.grain:  # husks, creases and dust break up the regular pattern
        mottle = cv2.resize(
            rng.standard_normal((size, size * 3 // 5), np.float32), layer.shape[1::-1]
        )
        layer[..., :3] = np.minimum(
            layer[..., :3] * np.exp(variety.grain * mottle)[..., None], layer[..., 3:]
        )
    layer = as_bytes(layer * cv2.resize(fade, (1, len(layer)))[..., None])
    return Culm(layer, neck * shrink, np.concatenate(outline) * shrink)


def undergrowth(rng: Generator, variety: Variety, size: Size) -> np.ndarray:
    """The stalks and leaves behind the ears."""
    shade = np.exp(0.25 * clouds(rng, size)) * rng.uniform(0.3, 1.0)
    picture = as_bytes(shade[..., None] * variety.colour * [0.6, 0.9, 1])
    disorder = rng.uniform(0.1, 0.7)
    for _ in range(int(size[0] * size[1] / variety.ear_px**2 * rng.uniform(4, 14))):
        angles = rng.normal(0, disorder) + np.linspace(0, rng.normal(0, disorder), 6)
        steps = _heading(angles) * variety.ear_px * rng.uniform(0.2, 0.6)
        line = rng.uniform(0, [size[0], size[1] + 2 * variety.ear_px]) + steps.cumsum(0)
        colour = variety.colour * rng.uniform(0.35, 1.15) * [0.75, 1, rng.uniform(0.85, 1.05)]
        thickness = max(1, int(variety.ear_px * np.exp(rng.uniform(-4, -2.2))))
        cv2.polylines(picture, [_points(line)], False, colour.tolist(), thickness, cv2.LINE_AA, 3)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2.2))


def stand_up(
    picture: np.ndarray, culm: Culm, neck: np.ndarray, scale: float, turn_rad: float
) -> np.ndarray:
    """Draw a culm into the picture, and give its ear's left, top, right and bottom."""
    matrix = placement(culm.neck, neck, scale, turn_rad)
    paste(picture, culm.layer, matrix)
    outline = culm.outline @ matrix[:, :2].T + matrix[:, 2]
    return np.r_[outline.min(0), outline.max(0)]


def canopy(
    rng: Generator, variety: Variety, behind: np.ndarray, horizon_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """A picture of wheat below the horizon, and the boxes of the ears that are in focus."""
    height, width = behind.shape[:2]
    cover = ((np.arange(height) - horizon_px) / variety.ear_px).clip(0, 1)[:, None, None]
    picture = as_bytes(behind * (1 - cover) + undergrowth(rng, variety, (width, height)) * cover)
    culms = [draw_culm(rng, variety) for _ in range(10)]
    top = max(horizon_px, 0)
    room = width * (height - top) / variety.ear_px**2

    def plant(count: float, smallest: float, largest: float) -> np.ndarray:
        necks = rng.uniform([0, top], [width, height + variety.ear_px / 2], (int(count), 2))
        boxes = [
            stand_up(
                picture,
                culms[rng.integers(10)],
                neck,
                rng.uniform(smallest, largest),
                rng.normal(0, 0.15),
            )
            for neck in necks[necks[:, 1].argsort()]
        ]
        return np.array(boxes).reshape(-1, 4)

    if rng.random() < 0.7:
        plant(room * rng.uniform(0.5, 4), 0.5, 0.9)
        picture = cv2.GaussianBlur(picture, (0, 0), variety.ear_px * rng.uniform(0.045, 0.08))
    boxes = plant(room * rng.uniform(0.3, 1.7), 0.6, 1.35)
    grain = np.exp(rng.uniform(0.02, 0.12) * clouds(rng, (width, height), 1.0))
    return as_bytes(picture * grain[..., None]), boxes
