"""Upright wheat ears built floret by floret, with finer detail than the photos hold."""

import cv2
import numpy as np
from numpy.random import Generator

from models.scenes.backdrops import as_bytes

LENGTH_PX = 200


def _florets(rng: Generator, radius: float) -> np.ndarray:
    """Rows of x, y, height towards the camera, lean and size."""
    count = int(rng.integers(13, 26))
    rank = np.repeat(np.arange(count), 3)
    along = (rank + rng.normal(0, 0.15, len(rank))) / (count - 1)
    # Spikelets alternate between two sides of the rachis, and each fans out into three florets.
    fan = np.tile([-1, 0, 1], count) * rng.uniform(0.5, 1.1)
    around = rng.uniform(0, np.pi) + np.pi * rank + rng.normal(0, 0.5) * along + fan
    girth = np.interp(
        along, [0, 0.2, 0.6, 1], [0.55, 1, rng.uniform(0.8, 1), rng.uniform(0.3, 0.7)]
    )
    x, z = np.array([np.cos(around), np.sin(around)]) * 0.55 * radius * girth
    lean = np.cos(around) * rng.uniform(0.3, 0.85) + rng.normal(0, 0.12, len(rank))
    y = LENGTH_PX * (0.92 - 0.82 * along) - np.tile([0, 4, 0], count)
    return np.c_[x, y, z, lean, (0.5 + 0.5 * girth) * rng.uniform(0.85, 1.15, len(rank))]


def draw_ear(rng: Generator) -> np.ndarray:
    """BGRA, straw-coloured."""
    radius = LENGTH_PX * rng.uniform(0.08, 0.135)
    half_length, half_width = LENGTH_PX * rng.uniform(0.06, 0.09), radius * rng.uniform(0.3, 0.5)
    reach = int(1.6 * radius)
    rows, columns = np.mgrid[:LENGTH_PX, -reach:reach].astype(np.float32)
    height = np.full(rows.shape, -radius, np.float32)
    albedo = np.zeros_like(height)
    tip_gain, rim_gain, ribs = rng.uniform(-0.1, 0.35), rng.uniform(-0.3, 0.3), rng.uniform(0, 0.15)
    for x, y, z, lean, size in _florets(rng, radius):
        near = np.s_[max(int(y - 1.3 * half_length), 0) : int(y + 1.3 * half_length)]
        right, up = columns[near] - x, y - rows[near]
        along = (right * np.sin(lean) + up * np.cos(lean)) / (half_length * size)
        across = (right * np.cos(lean) - up * np.sin(lean)) / (half_width * size)
        across /= (1 - 0.45 * along).clip(0.2)  # a floret ends in a point
        inside = 1 - along**2 - across**2
        surface = z + half_width * (np.sqrt(inside.clip(0)) + 0.6 * along)
        front = (inside > 0) & (surface > height[near])
        tone = rng.normal(1, 0.08) + tip_gain * along + rim_gain * across**2
        height[near][front] = surface[front]
        albedo[near][front] = (tone + ribs * np.cos(7 * across))[front]
    slopes = np.array(np.gradient(cv2.GaussianBlur(height, (0, 0), 0.8))).clip(-2, 2)
    sun = np.tensordot(rng.normal(0, 0.22, 2), slopes, 1)
    hollow = (height - cv2.GaussianBlur(height, (0, 0), 4)).clip(None, 1) / half_width
    light = np.exp(sun + rng.uniform(0.5, 1.8) * hollow + rng.normal(0, 0.07, height.shape))
    solid = albedo > 0
    grey = np.where(solid, albedo * light, 0.7)
    return as_bytes(np.dstack([grey[..., None] * [100, 145, 160], 255 * solid]))
