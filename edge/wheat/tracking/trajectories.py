"""Positions for every frame, bridging gaps as an oscillator in its neighbours' wind would."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from edge.core.assignment import nearest
from edge.wheat.tracking.oscillators import DAMPING_RATIO, USUAL_HZ
from edge.wheat.tracking.tracks import Track

NEIGHBOURS = 8
GUST_SMOOTHING_S = 0.04
LONGEST_BRIDGE_S = 1.0
SHARED_WIND = 0.9
STIFFNESS = 1.0
PULL_TO_REST = 0.01


@dataclass(frozen=True)
class Trajectory:
    track: Track
    centres_px: np.ndarray  # (frames, 2), for the whole window
    is_known: np.ndarray  # (frames,): seen, or near enough to sightings to be bridged

    @property
    def measured_px(self) -> np.ndarray:
        """The sightings themselves, with only the gaps filled."""
        centres = self.centres_px.copy()
        centres[self.track.frames] = self.track.seen.centres_px
        return centres


def _stencil(times_s: np.ndarray, frequency_hz: float) -> np.ndarray:
    """(3, frames - 2) weights that turn three positions into the wind that explains them."""
    before, after = np.diff(times_s)[:-1], np.diff(times_s)[1:]
    span, rate = before + after, 2 * np.pi * frequency_hz
    curvature = 2 / np.array([before * span, -before * after, after * span])
    slope = np.array([[-1], [0], [1]]) / span
    return curvature / rate**2 + 2 * DAMPING_RATIO * slope / rate + [[0], [1], [0]]


def _wind_of(stencil: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return sum(
        weights[:, None] * offsets[k : k + len(weights)] for k, weights in enumerate(stencil)
    )  # type: ignore[return-value]


def _fit(track: Track, stencil: np.ndarray, wind: np.ndarray, stiffness: float) -> np.ndarray:
    """Offsets from the track's centre that balance the sightings against unexplained wind."""
    count = stencil.shape[1]
    bands, targets = np.zeros((3, count + 2)), np.zeros((count + 2, 2))
    for first in range(3):
        targets[first : first + count] += stiffness * stencil[first, :, None] * wind
        for second in range(first, 3):
            bands[second - first, first : first + count] += (
                stiffness * stencil[first] * stencil[second]
            )
    # Followed back from its first sighting, a damped swing would grow without bound.
    bands[0] += 1e-9 + stiffness * PULL_TO_REST
    bands[0, track.frames] += 1
    targets[track.frames] += track.seen.centres_px - track.centre_px
    return solveh_banded(bands, targets, lower=True, check_finite=False)


def _is_known(track: Track, times_s: np.ndarray) -> np.ndarray:
    seen_s = times_s[track.frames]
    following = np.searchsorted(seen_s, times_s).clip(1, len(seen_s) - 1)
    return (
        np.minimum(np.abs(seen_s[following] - times_s), np.abs(seen_s[following - 1] - times_s))
        <= LONGEST_BRIDGE_S
    )


def _stiffness(track: Track) -> float:
    return STIFFNESS * track.jitter_px2 / (0.2 * track.variance_px2 + 0.01)


def smooth_alone(tracks: list[Track], times_s: np.ndarray) -> list[Trajectory]:
    """Each as a usual ear in no wind, which is enough to find its frequency roughly."""
    stencil, calm = _stencil(times_s, USUAL_HZ), np.zeros((len(times_s) - 2, 2))
    return [
        Trajectory(t, t.centre_px + _fit(t, stencil, calm, _stiffness(t)), _is_known(t, times_s))
        for t in tracks
    ]


def smooth_together(
    rough: list[Trajectory], times_s: np.ndarray, frequencies_hz: list[float]
) -> list[Trajectory]:
    """Each at its own frequency, in the wind that its neighbours show."""
    tracks = [trajectory.track for trajectory in rough]
    stencils = [_stencil(times_s, frequency) for frequency in frequencies_hz]
    winds = np.zeros((len(tracks), len(times_s) - 2, 2), np.float32)
    if len(tracks) > NEIGHBOURS:
        seen = np.zeros((len(tracks), len(times_s), 1), np.float32)
        for index, (trajectory, track) in enumerate(zip(rough, tracks, strict=True)):
            seen[index, track.frames] = 1
            winds[index] = _wind_of(stencils[index], trajectory.centres_px - track.centre_px)
        seen = seen[:, 1:-1]
        winds *= seen
        centres = np.array([track.centre_px for track in tracks])
        around = nearest(centres, centres, NEIGHBOURS + 1)[:, 1:].T
        shared = sum(winds[own] for own in around) / (sum(seen[own] for own in around) + 0.5)
        blur = GUST_SMOOTHING_S / np.median(np.diff(times_s))
        winds = SHARED_WIND * gaussian_filter1d(shared, blur, axis=1)
    return [
        replace(own, centres_px=t.centre_px + _fit(t, stencil, wind, _stiffness(t)))
        for own, t, stencil, wind in zip(rough, tracks, stencils, winds, strict=True)
    ]
