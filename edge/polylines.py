"""Polylines: (points, dimensions) arrays, in pixels or millimetres."""

import numpy as np


def arc_lengths(line: np.ndarray) -> np.ndarray:
    """Distance along the line to each of its points."""
    return np.concatenate([[0.0], np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()])


def length(line: np.ndarray) -> float:
    return float(arc_lengths(line)[-1])


def points_at(line: np.ndarray, distances: np.ndarray | float) -> np.ndarray:
    """The points at these distances along the line, held at its ends."""
    along = arc_lengths(line)
    return np.stack([np.interp(distances, along, axis) for axis in line.T], axis=-1)


def resample(line: np.ndarray, count: int) -> np.ndarray:
    return points_at(line, np.linspace(0, length(line), count))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def tangents(line: np.ndarray) -> np.ndarray:
    return unit(np.gradient(line, axis=-2))


def nearest(line: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    """How far along the line the spot nearest to `point` lies, and how far `point` is from it."""
    steps = np.diff(line, axis=0)
    squared = np.maximum((steps**2).sum(1), 1e-12)
    shares = (((point - line[:-1]) * steps).sum(1) / squared).clip(0, 1)
    gaps = np.linalg.norm(line[:-1] + shares[:, None] * steps - point, axis=1)
    best = gaps.argmin()
    return float(arc_lengths(line)[best] + shares[best] * squared[best] ** 0.5), float(gaps[best])
