"""Stalks as damped oscillators in gusty wind."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

SUBSTEPS = 4
GUST_S = 0.4
GUST_SPEED_PX_S = 2500.0
LOCAL_SHARE = 0.55


def _gusts(rng: Generator, shape: tuple[int, ...], step_s: float) -> np.ndarray:
    memory = np.exp(-step_s / GUST_S)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=-1)


def sway(
    rng: Generator,
    rests_px: np.ndarray,
    frequencies_hz: np.ndarray,
    amplitude_px: float,
    frames: int,
    fps: float = 30.0,
    heading_rad: float = 0.0,
) -> np.ndarray:
    """(frames, stalks, 2) offsets. Gusts travel downwind, and each stalk has eddies of its own."""
    step_s, lead = 1 / fps / SUBSTEPS, int(6 * fps * SUBSTEPS)
    count = frames * SUBSTEPS + lead
    downwind = np.array(
        [[np.cos(heading_rad), np.sin(heading_rad)], [-np.sin(heading_rad), np.cos(heading_rad)]]
    )
    delays = rests_px @ downwind[0] / GUST_SPEED_PX_S / step_s
    delays = (delays.max() - delays).astype(int)
    shared = _gusts(rng, (2, count + delays.max()), step_s)
    offsets = []
    for delay, frequency in zip(delays, frequencies_hz, strict=True):
        wind = shared[:, delay : delay + count] + LOCAL_SHARE * _gusts(rng, (2, count), step_s)
        damping, turn = rng.uniform(0.05, 0.14), 2 * np.pi * frequency * step_s
        decay = np.exp(-damping * turn)
        poles = np.array([1, -2 * decay * np.cos(turn * np.sqrt(1 - damping**2)), decay**2])
        offsets.append(lfilter([poles.sum()], poles, wind, axis=-1)[:, lead::SUBSTEPS].T * [1, 0.3])
    stacked = np.stack(offsets, 1)
    return stacked @ downwind * amplitude_px / stacked[..., 0].std()
