"""Polylines: (points, dimensions) arrays, in pixels or millimetres.

Where a function says so, it also takes a batch of lines, as (lines, points, dimensions).
"""

import numpy as np


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def arc_lengths(line: np.ndarray) -> np.ndarray:
    """Distance along the line to each of its points. Takes a batch."""
    along = np.zeros(line.shape[:-1])
    norms(line[..., 1:, :] - line[..., :-1, :]).cumsum(-1, out=along[..., 1:])
    return along


def length(line: np.ndarray) -> float:
    return float(norms(line[1:] - line[:-1]).sum())


def points_at(line: np.ndarray, distances: np.ndarray | float) -> np.ndarray:
    """The points at these distances along the line, held at its ends. Takes a batch."""
    along = arc_lengths(line)
    if line.ndim == 3:  # laid end to end, the lines are one
        starts = (along[:, -1:] + 1).cumsum(0) - along[:, -1:]
        distances, along = np.clip(distances, 0, along[:, -1:]) + starts, (along + starts).ravel()
    axes = line.reshape(-1, line.shape[-1]).T
    return np.stack([np.interp(distances, along, axis) for axis in axes], -1)


def at_index(values: np.ndarray, index: float) -> np.ndarray:
    """Between two of a line's points, or of any values that go with them."""
    before = min(int(index), len(values) - 2)
    return values[before] + (index - before) * (values[before + 1] - values[before])


def resample(line: np.ndarray, count: int) -> np.ndarray:
    """Takes a batch."""
    return points_at(line, np.arange(count) * (arc_lengths(line)[..., -1:] / (count - 1)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(norms(vectors), 1e-9)[..., None]


def tangents(line: np.ndarray) -> np.ndarray:
    """Takes a batch."""
    held = np.concatenate([line[..., :1, :], line, line[..., -1:, :]], axis=-2)
    return unit(held[..., 2:, :] - held[..., :-2, :])


def nearest(line: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point: how far along the line its nearest spot lies, and how far off it is."""
    steps, along = line[1:] - line[:-1], arc_lengths(line)
    sizes, offsets = along[1:] - along[:-1], points[..., None, :] - line[:-1]
    shares = np.einsum("...ij,ij->...i", offsets, steps) / np.maximum(sizes**2, 1e-12)
    shares = np.minimum(np.maximum(shares, 0), 1)
    gaps = norms(offsets - shares[..., None] * steps)
    best = gaps.argmin(-1)[..., None]
    return np.take_along_axis(along[:-1] + shares * sizes, best, -1)[..., 0][()], gaps.min(-1)
