"""Things with a repeating pattern that are not ears: fronds, twigs, fences and lettering."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.strokes import fixed_point, heading


def _fronds(rng: Generator, side: int) -> list[np.ndarray]:
    lines = []
    crown, reach = rng.uniform(0, side, 2), side * rng.uniform(0.15, 0.8)
    ribs, splay, leaflet = rng.integers(14, 50), rng.uniform(0.6, 1.4), rng.uniform(0.13, 0.35)
    along = np.linspace(0, 1, ribs)
    for _ in range(rng.integers(2, 14)):
        angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.7) * along
        midrib = crown + heading(angles).cumsum(0) * reach / ribs
        lengths = reach * leaflet * np.sin(np.pi * (0.1 + 0.85 * along))[:, None]
        lines.append(midrib)
        for turn in (-splay, splay):
            spans = (
                heading(angles + turn + rng.normal(0, 0.08, ribs)) * lengths * rng.uniform(0.4, 1)
            )
            lines += list(np.stack([midrib, midrib + spans + lengths * [0, 0.3]], 1))
    return lines


def _twigs(rng: Generator, side: int) -> list[np.ndarray]:
    lines, tips, angles = [], rng.uniform(0, side, (2, 2)), rng.normal(0, 0.6, 2)
    for length in side * rng.uniform(0.1, 0.3) * 0.72 ** np.arange(rng.integers(5, 9)):
        tips, angles = tips.repeat(2, 0), angles.repeat(2) + rng.normal(0, 0.5, 2 * len(angles))
        ends = tips + heading(angles) * length * rng.uniform(0.4, 1.3, (len(tips), 1))
        lines += list(np.stack([tips, ends], 1))
        tips = ends
    return lines


def _fence(rng: Generator, side: int) -> list[np.ndarray]:
    lines, corner = [], rng.uniform(0, side, 2)
    for angle in rng.normal([0, np.pi / 2], 0.3)[: rng.integers(1, 3)]:
        places = np.arange(-side, side, rng.uniform(8, 60))[:, None]
        feet = corner + heading(angle + np.pi / 2) * places
        lines += list(np.stack([feet, feet + heading(angle) * rng.uniform(20, side)], 1))
    return lines


def with_lookalikes(rng: Generator, picture: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """The square picture with a few of them on it, in the colours of the picture `paint`."""
    side = 2 * len(picture)
    cover = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.2:
            text = "".join(
                rng.choice(list(string.ascii_letters + string.digits), rng.integers(4, 14))
            )
            place, font = rng.integers(side, size=2).tolist(), int(rng.integers(5))
            cv2.putText(
                cover, text, place, font, rng.uniform(0.5, 1.8), (255,), int(rng.integers(1, 5))
            )
        else:
            lines = (_fronds, _fronds, _twigs, _fence)[rng.integers(4)](rng, side)
            thickness = int(rng.integers(1, 5))
            cv2.polylines(cover, list(map(fixed_point, lines)), False, (255,), thickness, shift=3)
    share = cv2.resize(cover, picture.shape[:2], interpolation=cv2.INTER_AREA) / np.float32(255)
    return cv2.blendLinear(paint, picture, share, 1 - share)
