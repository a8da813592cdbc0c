"""Natural frequency and damping, by fitting an oscillator's spectrum to a record of sway.

The fit is Whittle's likelihood. All records share the wind's spectrum, which starts as a power law.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from edge.core.traits import Missing

BAND_HZ = (0.3, 5.0)
FREQUENCIES_HZ = np.geomspace(0.4, 4.0, 140)
DAMPING_RATIOS = np.geomspace(0.025, 0.6, 10)
USUAL_DAMPING, DAMPING_LOG_SPREAD = 0.1, 0.8
# Flat below a corner in hertz, and falling above it. Turbulence falls at 5/3.
WIND_SHAPES = ((0, 0), (0, 0.8), (0.4, 5 / 3), (0.6, 2))
GUST_ROUNDS, GUST_DOUBT, MAX_GUST_BIN_HZ = 6, 5.0, 0.12
MIN_RECORD_S, MIN_CYCLES = 4.0, 4.0
MAX_DAMPING = 0.4
MAX_ERROR_SHARE = 0.2
# Any spectrum has a knee somewhere. A resonance also holds a fair share of the motion.
PEAK_WIDTH, MIN_PEAK_SHARE = 0.3, 0.15
SMOOTHING_HZ = 0.12
DYNAMIC_RANGE = 0.003
TAPER_SHARE = 0.08
# Neighbouring bins of a tapered, gap-filled record are not independent.
BIN_WEIGHT = 0.8
TINY = 1e-37

TOO_SHORT = Missing("followed too briefly")
STILL = Missing("too still to show a frequency")


@dataclass(frozen=True)
class Resonance:
    frequency_hz: float
    frequency_error_hz: float
    damping_ratio: float
    damping_error: float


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


def mean_spectrum(times_s: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(bins, 2) of frequency and power, over (records, frames, 2) positions."""
    frequencies, power = power_spectra(*resample_evenly(times_s, along_main_axis(positions)[0]))
    return np.c_[frequencies, power.mean(0)][frequencies <= BAND_HZ[1]]


def find_resonances(
    times_s: np.ndarray, records: np.ndarray, followed_s: np.ndarray, least_sway: np.ndarray
) -> list[Resonance | Missing]:
    """`records` is (records, frames) positions. An RMS under `least_sway` counts as still."""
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
            in_peak = np.abs(np.log(frequencies / fit.frequency_hz)) < PEAK_WIDTH
            share = power[index, in_peak].sum() / power[index].sum()
            results[index] = _judge(fit, share, followed_s[index], frequencies[-1])
    return results


def _judge(
    fit: Resonance, peak_share: float, followed_s: float, highest_hz: float
) -> Resonance | Missing:
    if followed_s < max(MIN_RECORD_S, MIN_CYCLES / fit.frequency_hz):
        return TOO_SHORT
    in_range = (
        1.1 * FREQUENCIES_HZ[0] < fit.frequency_hz < 0.9 * min(FREQUENCIES_HZ[-1], highest_hz)
    )
    if (
        not in_range
        or peak_share < MIN_PEAK_SHARE
        or fit.damping_ratio > MAX_DAMPING
        or fit.frequency_error_hz > MAX_ERROR_SHARE * fit.frequency_hz
    ):
        return Missing("its motion shows no clear resonance")
    return fit


def _fit(frequencies: np.ndarray, power: np.ndarray, noise: np.ndarray) -> list[Resonance]:
    """`power` has had the noise taken off, so it can be negative."""
    natural, damping = (grid.ravel() for grid in np.meshgrid(FREQUENCIES_HZ, DAMPING_RATIOS))
    ratio = frequencies[:, None] / natural
    stiffness = (1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2  # the inverse of the response
    # Single precision halves the time of the products and logarithms, which are most of the work.
    stiffness = stiffness.astype(np.float32)
    log_stiffness = np.log(stiffness)
    prior = 0.5 * (np.log(damping / USUAL_DAMPING, dtype=np.float32) / DAMPING_LOG_SPREAD) ** 2

    width = max(SMOOTHING_HZ / (frequencies[1] - frequencies[0]), 1)
    smoothed = gaussian_filter1d(power, width, axis=1)
    # Far below its peak, a real ear's spectrum shows collisions and flutter, not the oscillator.
    floor = noise + DYNAMIC_RANGE * smoothed.max(1, keepdims=True)

    def trust(signal: np.ndarray) -> np.ndarray:
        """A bin's weight falls as it sinks into the noise, which keeps the fit a matrix product."""
        return (signal / (signal + floor)) ** 2 + 1e-12

    def misfits(wind: np.ndarray, weights: np.ndarray) -> np.ndarray:
        relative, weights = (own.astype(np.float32) for own in (weights * power / wind, weights))
        # Half of the clipped sum stands in where noise cancels the signal.
        scale = np.maximum(relative @ stiffness, (relative.clip(0) / 2) @ stiffness)
        misfit = np.log(scale + TINY) * weights.sum(1, keepdims=True) - weights @ log_stiffness
        return BIN_WEIGHT * (misfit + weights @ np.log(wind, dtype=np.float32)[:, None]) + prior

    weights = trust((smoothed - noise / 2).clip(0) + 0.02 * noise)
    winds = (np.hypot(frequencies, corner) ** -slope for corner, slope in WIND_SHAPES)
    wind, misfit = min(
        ((wind, misfits(wind, weights)) for wind in winds), key=lambda own: own[1].min(1).sum()
    )
    # The gusts of this one window have peaks of their own, which every record shows alike.
    # In a short record the bins are too wide to tell such a peak from a resonance.
    for _ in range(GUST_ROUNDS if frequencies[1] - frequencies[0] < MAX_GUST_BIN_HZ else 0):
        fitted = wind / stiffness[:, misfit.argmin(1)].T
        fitted *= np.average(power.clip(0) / fitted, 1, weights, keepdims=True)
        weights = trust(fitted)
        excess = ((weights * power / fitted).sum(0).clip(0) + GUST_DOUBT) / (
            weights.sum(0) + GUST_DOUBT
        )
        wind = wind * excess
        misfit = misfits(wind, weights)
    belief = np.exp(misfit.min(1, keepdims=True) - misfit, dtype=float)
    belief /= belief.sum(1, keepdims=True)
    estimates = []
    for grid in (natural, damping):
        mean = belief @ grid
        estimates += [mean, np.sqrt(np.maximum(belief @ grid**2 - mean**2, 0))]
    return [Resonance(*fit) for fit in np.transpose(estimates).tolist()]
