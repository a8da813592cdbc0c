"""The stalks and undergrowth of the demo's swaying wheat."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.backdrops import Size, as_bytes, clouds
from models.scenes.raster import paste, placement
from models.scenes.strokes import fixed_point, heading

GOLD = np.array([80.0, 170, 225])
DRAWN_EAR_PX = 130  # ears are drawn large and then shrunk, which smooths their edges


@dataclass(frozen=True)
class Variety:
    colour: np.ndarray
    awn_share: float  # of the ear's length
    plumpness: float
    contrast: float
    ear_px: float
    nod_rad: float


@dataclass(frozen=True)
class Culm:
    """One stalk with its ear, as a layer."""

    layer: np.ndarray
    neck: np.ndarray  # where the ear starts, in the layer
    outline: np.ndarray  # points on the ear's edge, without its awns


def draw_culm(rng: Generator, variety: Variety) -> Culm:
    size = DRAWN_EAR_PX
    layer: np.ndarray = np.zeros((5 * size, 3 * size, 4), np.uint8)
    neck = np.array([1.5, 2.0]) * size
    colour = variety.colour * np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.03, 3))

    def ink(brightness: float, paleness: float = 0.0) -> list[float]:
        return [*(colour * brightness + 70 * paleness).clip(0, 255).tolist(), 255]

    nod = rng.normal(0, variety.nod_rad)
    stalk = neck - np.cumsum(heading(nod * np.exp(-np.arange(20) / 3)), axis=0) * size * 0.15
    cv2.polylines(
        layer, [fixed_point(np.vstack([neck, stalk]))], False, ink(0.85), 3, cv2.LINE_AA, 3
    )

    count = int(rng.integers(14, 24))
    angles = nod * np.linspace(1, rng.uniform(1, 1.8), count)
    axis = neck + np.cumsum(heading(angles), axis=0) * size * 0.9 / count
    radius = variety.plumpness * size * rng.uniform(0.85, 1.15)
    sunny_side, splay = rng.uniform(-0.2, 0.2), rng.uniform(0.25, 0.6)
    sides = (-1, 1) if rng.random() < 0.5 else (-1, 1, 0)
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    outline = []
    for rank in reversed(range(count)):
        girth = radius * (0.55 + 0.45 * np.sin(np.pi * (rank + 1) / (count + 1)) ** 0.6)
        for side in sides[rank % 2 :: 2] if len(sides) == 2 else sides[: 2 + rank % 2]:
            angle = angles[rank] + side * splay + rng.normal(0, 0.1)
            along, across = heading(angle), heading(angle + np.pi / 2)
            centre = axis[rank] + heading(angles[rank] + np.pi / 2) * side * girth * 0.5
            grain = along * np.cos(turn) * size * 0.075
            grain = grain + across * np.sin(turn) * (1 - 0.35 * np.cos(turn)) * girth * 0.5
            tone = 1 + side * sunny_side + rng.normal(0, 0.08)
            awn = heading(angles[rank] + side * splay * 0.6 + rng.normal(0, 0.13))
            awn_end = centre + awn * size * variety.awn_share * rng.uniform(0.6, 1.1)
            cv2.polylines(
                layer,
                [fixed_point(np.array([centre, awn_end]))],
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
                cv2.fillConvexPoly(
                    layer, fixed_point(centre + grain * share), shade, cv2.LINE_AA, 3
                )
            outline.append(centre + grain)
    # The stalk sinks into the shade of the canopy.
    fade = np.interp(np.arange(len(layer)), [3 * size, 5 * size], [1, 0]).astype(np.float32)
    shrink = variety.ear_px / size
    layer = cv2.resize(layer, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    layer = as_bytes(layer * cv2.resize(fade, (1, len(layer)))[..., None])
    return Culm(layer, neck * shrink, np.concatenate(outline) * shrink)


def undergrowth(rng: Generator, straw: np.ndarray, ear_px: float, size: Size) -> np.ndarray:
    """The stalks and leaves behind ears of this length; `straw` is their colour."""
    shade = np.exp(0.25 * clouds(rng, size)) * rng.uniform(0.3, 1.0)
    picture = as_bytes(shade[..., None] * straw * [0.6, 0.9, 1])
    disorder = rng.uniform(0.1, 0.7)
    for _ in range(int(size[0] * size[1] / ear_px**2 * rng.uniform(4, 14))):
        angles = rng.normal(0, disorder) + np.linspace(0, rng.normal(0, disorder), 6)
        steps = heading(angles) * ear_px * rng.uniform(0.2, 0.6)
        line = rng.uniform(0, [size[0], size[1] + 2 * ear_px]) + steps.cumsum(0)
        colour = straw * rng.uniform(0.35, 1.15) * [0.75, 1, rng.uniform(0.85, 1.05)]
        thickness = max(1, int(ear_px * np.exp(rng.uniform(-4, -2.2))))
        cv2.polylines(
            picture, [fixed_point(line)], False, colour.tolist(), thickness, cv2.LINE_AA, 3
        )
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2.2))


def stand_up(
    picture: np.ndarray, culm: Culm, neck: np.ndarray, scale: float, turn_rad: float
) -> np.ndarray:
    """Draw a culm into the picture, and give its ear's left, top, right and bottom."""
    matrix = placement(culm.neck, neck, scale, turn_rad)
    paste(picture, culm.layer, matrix)
    outline = culm.outline @ matrix[:, :2].T + matrix[:, 2]
    return np.r_[outline.min(0), outline.max(0)]
