"""Cutting a picture that is too large for a network into overlapping tiles."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Span:
    """One tile's extent along an axis. Every position is owned by exactly one span."""

    start: int
    stop: int
    owned_from: int
    owned_to: int

    def holds(self, positions: np.ndarray, slack: float) -> np.ndarray:
        return (positions > self.owned_from - slack) & (positions < self.owned_to + slack)


def spans(size: int, longest: int, overlap: int) -> list[Span]:
    count = max(math.ceil((size - overlap) / (longest - overlap)), 1)
    extent = math.ceil((size + (count - 1) * overlap) / count)
    starts = [round(index * (size - extent) / max(count - 1, 1)) for index in range(count)]
    seams = [0, *((before + extent + after) // 2 for before, after in pairwise(starts)), size]
    return [
        Span(start, start + extent, *owned)
        for start, owned in zip(starts, pairwise(seams), strict=True)
    ]
