"""Natural frequency and damping, by fitting an oscillator's spectrum to a record of sway.

The fit is Whittle's likelihood. All records share the wind's spectrum and a usual damping, and
both are learnt from the records themselves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal.windows import tukey
from scipy.special import softmax

from edge.core.traits import Missing
from edge.wheat.tracking.oscillators import DAMPING_RATIO

BAND_HZ = (0.3, 5.0)  # slower motion is drift, and faster is flutter
FREQUENCIES_HZ = np.geomspace(0.4, 4.0, 140)  # cereals lie near 1 Hz; steps of 1.7%
DAMPING_RATIOS = np.geomspace(0.02, 0.6, 12)  # a finer grid changes nothing
DAMPING_LOG_SPREAD = 0.35  # between the ears of one view
ROUNDS = 12  # after which the wind and the fits have stopped changing each other
GUST_DOUBT_EARS = 2.0  # so many must show a peak before it is half believed to be the wind's
SMOOTHING_HZ = 0.12  # about half a resonance's width
DYNAMIC_RANGE = 0.003  # of the peak's power: below it lie collisions and flutter
PARALLAX_SHARE = 0.5  # of the camera's motion: near ears can move by that much more than the soil
MIN_RECORD_S, MIN_CYCLES = 4.0, 4  # less cannot be told from a gust
MAX_DAMPING_RATIO = 0.4  # with more, a spectrum has a knee and no peak
MIN_PEAK_SHARE = 0.15  # of the power: any spectrum has a knee, but a resonance holds motion too

TOO_SHORT = Missing("followed too briefly")
STILL = Missing("too still to show a frequency")
NO_RESONANCE = Missing("its motion shows no clear resonance")
LIKE_CAMERA = Missing("its sway cannot be told from the camera's own motion")


@dataclass(frozen=True)
class Resonance:
    frequency_hz: float
    frequency_error_hz: float
    damping_ratio: float
    damping_error: float


def power_spectra(times_s: np.ndarray, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the power of each (records, samples) row in px² per bin."""
    samples = round(np.ptp(times_s) / np.median(np.diff(times_s))) + 1
    even_s, step_s = np.linspace(times_s[0], times_s[-1], samples, retstep=True)
    positions = np.array([np.interp(even_s, times_s, record) for record in records])
    # Differencing first keeps slow, large gusts from leaking over the rest of the spectrum.
    steps = np.diff(positions, axis=1)
    count = steps.shape[1]
    taper = tukey(count, 0.16)
    frequencies = np.fft.rfftfreq(count, step_s)[1:]
    power = np.abs(np.fft.rfft((steps - steps.mean(1, keepdims=True)) * taper)[:, 1:]) ** 2
    differencing_gain = (2 * np.sin(np.pi * frequencies * step_s)) ** 2
    return frequencies, power * 2 / (count * taper @ taper) / differencing_gain


def along_main_axis(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(records, samples, 2) positions as offsets along each record's widest axis, and the axes."""
    offsets = positions - positions.mean(1, keepdims=True)
    axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][..., 1]
    return (offsets @ axes[..., None])[..., 0], axes


@dataclass(frozen=True)
class SwaySpectra:
    frequencies_hz: np.ndarray
    power: np.ndarray  # (records, bins), less the noise, so it can be negative
    noise: np.ndarray  # (records, 1)
    camera_power: np.ndarray  # (records, bins): the most that its motion can leave behind
    clear: np.ndarray  # (records, bins): stronger than that
    sways: np.ndarray  # (records,)
    is_shaken: np.ndarray  # (records,): the camera's motion alone would pass for sway


def sway_spectra(
    times_s: np.ndarray, paths: np.ndarray, camera_paths: np.ndarray, least_sway: np.ndarray
) -> SwaySpectra | Missing:
    """`paths` is (records, frames, 2), and `camera_paths` the motion that was taken out of them.

    A record whose root mean square is under `least_sway` counts as still.
    """
    if not len(paths) or np.ptp(times_s) < MIN_RECORD_S:
        return TOO_SHORT
    (frequencies, power), (_, camera_power) = (
        power_spectra(times_s, along_main_axis(motion)[0]) for motion in (paths, camera_paths)
    )
    if frequencies[-1] < BAND_HZ[1] / 2:
        return Missing("too few frames a second")
    only_noise = frequencies > 0.7 * frequencies[-1]
    # The median of a bin's power is ln 2 times its mean.
    noise, shake = (
        np.median(part[:, only_noise], axis=1, keepdims=True) / np.log(2)
        for part in (power, camera_power)
    )
    in_band = (frequencies >= BAND_HZ[0]) & (frequencies <= BAND_HZ[1]) & ~only_noise
    parallax = PARALLAX_SHARE**2 * camera_power[:, in_band]
    clear = power[:, in_band] >= parallax
    power, noise = power[:, in_band] - noise, noise + shake * PARALLAX_SHARE**2
    least_power = np.maximum(least_sway**2, noise[:, 0] * in_band.sum())
    sways, is_shaken = (
        part.sum(1) > least_power for part in (power * clear, camera_power[:, in_band])
    )
    return SwaySpectra(frequencies[in_band], power, noise, parallax, clear, sways, is_shaken)


def smoothed(frequencies: np.ndarray, power: np.ndarray) -> np.ndarray:
    bins = max(SMOOTHING_HZ / (frequencies[1] - frequencies[0]), 1)
    return gaussian_filter1d(power, bins).clip(0)


def find_resonances(
    spectra: SwaySpectra, followed_s: np.ndarray, rounds: int = ROUNDS
) -> list[Resonance | Missing]:
    results: list[Resonance | Missing] = [LIKE_CAMERA if x else STILL for x in spectra.is_shaken]
    frequencies, sways = spectra.frequencies_hz, np.flatnonzero(spectra.sways)
    if not len(sways):
        return results
    power, noise, clear = spectra.power[sways], spectra.noise[sways], spectra.clear[sways]
    lowest_hz, highest_hz = FREQUENCIES_HZ[0], min(FREQUENCIES_HZ[-1], frequencies[-1])
    for index, fit in zip(sways, _fit(frequencies, power, noise, clear, rounds), strict=True):
        hertz = fit.frequency_hz
        in_peak = np.abs(np.log(frequencies / hertz)) < 0.3
        peak = spectra.power[index, in_peak].sum()
        if followed_s[index] < max(MIN_RECORD_S, MIN_CYCLES / hertz):
            results[index] = TOO_SHORT
        elif peak < spectra.camera_power[index, in_peak].sum():
            results[index] = LIKE_CAMERA
        elif (
            1.1 * lowest_hz < hertz < highest_hz / 1.1
            and fit.damping_ratio < MAX_DAMPING_RATIO
            and peak > MIN_PEAK_SHARE * spectra.power[index].sum()
        ):
            results[index] = fit
        else:
            results[index] = NO_RESONANCE
    return results


def _stiffness(frequencies: np.ndarray, log_fits: np.ndarray) -> np.ndarray:
    """(fits, bins): the inverse of the power response, from logarithms of frequency and damping."""
    natural, damping = np.exp(log_fits).T[..., None]
    ratio = frequencies / natural
    return (1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2


def _fit(
    frequencies: np.ndarray, power: np.ndarray, noise: np.ndarray, clear: np.ndarray, rounds: int
) -> list[Resonance]:
    """`power` has had the noise taken off, so it can be negative. Only `clear` bins count."""
    # Single precision halves the time of the products below, which are most of the work.
    grid = np.log(np.meshgrid(FREQUENCIES_HZ, DAMPING_RATIOS), dtype=np.float32).reshape(2, -1).T
    stiffness = _stiffness(frequencies, grid).T.astype(np.float32)
    log_stiffness, bin_hz = np.log(stiffness), frequencies[1] - frequencies[0]

    expected = smoothed(frequencies, power * clear)
    floor = noise + DYNAMIC_RANGE * expected.max(1, keepdims=True)
    decline = -5 / 3 * np.log(frequencies)  # as turbulence falls
    smooth = np.exp(decline)
    wind, usual = smooth, np.log(DAMPING_RATIO)
    for _ in range(rounds):
        # A bin's weight falls as it sinks into the noise, which keeps the fit a matrix product.
        weights = (clear * (expected / (expected + floor)) ** 2 + 1e-12).astype(np.float32)
        relative, total = (weights * power / wind).astype(np.float32), weights.sum(1, keepdims=True)
        # Half of the clipped sum stands in where noise cancels the signal.
        scales = np.maximum(relative @ stiffness, (relative.clip(0) / 2) @ stiffness) / total
        misfit = np.log(scales) * total - weights @ log_stiffness
        misfit += ((grid[:, 1] - float(usual)) / DAMPING_LOG_SPREAD) ** 2 / 2
        belief = softmax(-misfit, axis=1)
        fits = belief @ grid
        usual = (fits[:, 1].sum() + np.log(DAMPING_RATIO)) / (len(fits) + 1)
        response = 1 / _stiffness(frequencies, fits)
        response *= (relative.clip(0) / response).sum(1, keepdims=True) / total
        # The gusts of this one window have peaks of their own, which all records show alike.
        shown = (weights * power / response).sum(0).clip(0)
        wind = (shown + GUST_DOUBT_EARS * smooth) / (weights.sum(0) + GUST_DOUBT_EARS)
        # They scatter about a power law, whose slope differs with the field and the weather.
        trust = weights.sum(0) / (weights.sum(0) + GUST_DOUBT_EARS)
        smooth = np.exp(np.polyval(np.polyfit(decline, np.log(wind), 1, w=trust**0.5), decline))
        smooth *= np.average(wind / smooth, weights=trust)
        if bin_hz > SMOOTHING_HZ:  # a short record cannot tell such a peak from a resonance
            wind = smooth
        expected = wind * response
    errors = np.sqrt((belief @ grid.astype(float) ** 2 - fits.astype(float) ** 2).clip(0))
    values = np.exp(fits)
    return [Resonance(*fit) for fit in np.dstack([values, values * errors]).reshape(-1, 4).tolist()]
