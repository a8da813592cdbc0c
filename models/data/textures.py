"""Backgrounds for training scenes: rendered backdrops, mixed with photos when there are some."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from models.data.pools import pool_seed
from models.scenes import backdrops

BACKDROP_PX = 512
POOLS = {"soil": 100, "weedy_soil": 400, "curtain": 100, "chamber": 500, "sky": 100}


@cache
def _backdrop(kind: str, seed: int) -> np.ndarray:
    return getattr(backdrops, kind)(np.random.default_rng([2, seed]), (BACKDROP_PX, BACKDROP_PX))


def read_panoramas(folder: Path) -> list[np.ndarray]:
    """Each .hdr file in the folder, at three exposures."""
    radiances = [
        np.asarray(cv2.imread(str(p), cv2.IMREAD_UNCHANGED)) for p in sorted(folder.glob("*.hdr"))
    ]
    return [
        backdrops.as_bytes(255 * (radiance / np.median(radiance) * exposure) ** (1 / 2.2))
        for radiance in radiances
        for exposure in (0.08, 0.18, 0.35)
    ]


@dataclass(frozen=True)
class Textures:
    photos: Sequence[np.ndarray] = ()  # close vegetation and soil
    panoramas: Sequence[np.ndarray] = ()

    def pick(self, rng: Generator, odds: dict[str, float]) -> np.ndarray:
        """A picture of one of these kinds: a key of POOLS, "photo" or "panorama"."""
        weights = np.array(list(odds.values()))
        kind = list(odds)[rng.choice(len(odds), p=weights / weights.sum())]
        if pictures := {"photo": self.photos, "panorama": self.panoramas}.get(kind):
            return pictures[int(rng.integers(len(pictures)))]
        kind = kind if kind in POOLS else "weedy_soil"
        return _backdrop(kind, pool_seed(rng, POOLS[kind]))


def patch(
    picture: np.ndarray, rng: Generator, size: backdrops.Size, zoom: float, squash: float = 1.0
) -> np.ndarray:
    """A random piece of the picture, mirrored at its edges where it is too small."""
    extent = np.ceil(np.array(size) / [zoom, zoom * squash]).astype(int)
    missing = (extent - picture.shape[1::-1]).clip(0).tolist()
    if any(missing):
        picture = cv2.copyMakeBorder(picture, 0, missing[1], 0, missing[0], cv2.BORDER_REFLECT)
    left, top = rng.integers(picture.shape[1::-1] - extent + 1)
    piece = cv2.resize(picture[top : top + extent[1], left : left + extent[0]], size)
    return cv2.flip(piece, 1) if rng.random() < 0.5 else piece
