"""Natural frequency and damping, by fitting an oscillator's spectrum to a record of sway.

The fit is Whittle's likelihood. The wind's own spectrum is a power law that all records share.
"""

from dataclasses import dataclass

import numpy as np

from edge.traits import Missing

BAND_HZ = (0.3, 5.0)
FREQUENCIES_HZ = np.geomspace(0.4, 4.0, 200)
DAMPING_RATIOS = np.geomspace(0.025, 0.6, 12)
USUAL_DAMPING, DAMPING_LOG_SPREAD = 0.1, 0.8
WIND_SLOPES = (0.0, 0.7, 1.4, 2.1, 2.8)
MIN_RECORD_S, MIN_CYCLES = 4.0, 4.0
MAX_DAMPING = 0.4
MAX_ERROR_SHARE = 0.2
TAPER_SHARE = 0.08
# Neighbouring bins of a tapered, gap-filled record are not independent.
BIN_WEIGHT = 0.8

TOO_SHORT = Missing("followed too briefly")
STILL = Missing("too still to show a frequency")


@dataclass(frozen=True)
class Resonance:
    frequency_hz: float
    error_hz: float
    damping_ratio: float


def power_spectra(positions: np.ndarray, step_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the power of each (records, samples) row in px² per bin."""
    # Differencing first keeps slow, large gusts from leaking over the rest of the spectrum.
    steps = np.diff(positions, axis=1)
    count = steps.shape[1]
    ramp = (np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5) / (TAPER_SHARE * count)
    taper = np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2
    frequencies = np.fft.rfftfreq(count, step_s)[1:]
    power = np.abs(np.fft.rfft((steps - steps.mean(1, keepdims=True)) * taper)[:, 1:]) ** 2
    return frequencies, power * 2 / (count * taper @ taper) / (
        2 * np.sin(np.pi * frequencies * step_s)
    ) ** 2


def along_main_axis(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(records, samples, 2) positions as offsets along each record's widest axis, and the axes."""
    offsets = positions - positions.mean(1, keepdims=True)
    axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][..., 1]
    return (offsets @ axes[..., None])[..., 0], axes


def resample_evenly(times_s: np.ndarray, records: np.ndarray) -> tuple[np.ndarray, float]:
    step_s = float(np.median(np.diff(times_s)))
    even = np.linspace(times_s[0], times_s[-1], round(np.ptp(times_s) / step_s) + 1)
    return np.array([np.interp(even, times_s, record) for record in records]), float(
        even[1] - even[0]
    )


def find_resonances(
    times_s: np.ndarray, records: np.ndarray, followed_s: np.ndarray, least_sway: np.ndarray
) -> list[Resonance | Missing]:
    """`records` is (records, frames) positions. Sway under `least_sway`, as an RMS, counts as still."""
    if not len(records) or np.ptp(times_s) < MIN_RECORD_S:
        return [TOO_SHORT] * len(records)
    frequencies, power = power_spectra(*resample_evenly(times_s, records))
    in_band = (frequencies >= BAND_HZ[0]) & (frequencies <= min(BAND_HZ[1], 0.7 * frequencies[-1]))
    if frequencies[-1] < 2.5:
        return [Missing("too few frames a second")] * len(records)
    noise = np.median(
        power[:, frequencies > 0.7 * frequencies[-1]], axis=1, keepdims=True
    ) / np.log(2)
    frequencies, power = frequencies[in_band], power[:, in_band] - noise
    sways = power.sum(1) > np.maximum(least_sway**2, noise[:, 0] * len(frequencies))

    results: list[Resonance | Missing] = [STILL] * len(records)
    if sways.any():
        fits = _fit(frequencies, power[sways], noise[sways])
        for index, fit in zip(np.flatnonzero(sways), fits, strict=True):
            results[index] = _judge(fit, followed_s[index], frequencies[-1])
    return results


def _judge(fit: Resonance, followed_s: float, highest_hz: float) -> Resonance | Missing:
    if followed_s < max(MIN_RECORD_S, MIN_CYCLES / fit.frequency_hz):
        return TOO_SHORT
    in_range = (
        1.1 * FREQUENCIES_HZ[0] < fit.frequency_hz < 0.9 * min(FREQUENCIES_HZ[-1], highest_hz)
    )
    if (
        not in_range
        or fit.damping_ratio > MAX_DAMPING
        or fit.error_hz > MAX_ERROR_SHARE * fit.frequency_hz
    ):
        return Missing("its motion shows no clear resonance")
    return fit


def _fit(frequencies: np.ndarray, power: np.ndarray, noise: np.ndarray) -> list[Resonance]:
    # Each record is read only as far up as it stands clear of its noise.
    remaining = np.cumsum(power[:, ::-1], axis=1)[:, ::-1] / np.arange(len(frequencies), 0, -1)
    used = (np.minimum.accumulate(remaining, axis=1) > 1.5 * noise) | (
        np.arange(len(frequencies)) < 8
    )
    weights, power = used.astype(float), np.maximum(power, 0.1 * noise) * used
    counts = weights.sum(1, keepdims=True)

    natural, damping = (grid.ravel() for grid in np.meshgrid(FREQUENCIES_HZ, DAMPING_RATIOS))
    ratio = frequencies[:, None] / natural
    stiffness = (1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2  # the inverse of the response
    fixed = 0.5 * (
        np.log(damping / USUAL_DAMPING) / DAMPING_LOG_SPREAD
    ) ** 2 - BIN_WEIGHT * weights @ np.log(stiffness)

    def misfits(wind: np.ndarray) -> np.ndarray:
        scale = (power / wind) @ stiffness
        return fixed + BIN_WEIGHT * (counts * np.log(scale) + weights @ np.log(wind)[:, None])

    misfit = min(
        (misfits(frequencies**-slope) for slope in WIND_SLOPES), key=lambda m: m.min(1).sum()
    )
    belief = np.exp(misfit.min(1, keepdims=True) - misfit)
    belief /= belief.sum(1, keepdims=True)
    mean = belief @ natural
    error = np.sqrt(np.maximum(belief @ natural**2 - mean**2, 0))
    return [
        Resonance(*map(float, fit))
        for fit in zip(mean, error, np.exp(belief @ np.log(damping)), strict=True)
    ]
