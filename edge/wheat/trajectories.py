"""Positions for every frame, bridging gaps as an oscillator in its neighbours' wind would."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from edge.wheat.oscillators import DAMPING_RATIO
from edge.wheat.tracks import Track

NEIGHBOURS = 8
GUST_SMOOTHING_S = 0.04
LONGEST_BRIDGE_S = 1.0
SHARED_WIND = 0.9
STIFFNESS = 1.0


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
    bands[0] += 1e-9  # keeps a track of very few sightings solvable
    bands[0, track.frames] += 1
    targets[track.frames] += track.seen.centres_px - track.centre_px
    return solveh_banded(bands, targets, lower=True, check_finite=False)


def jitter_px2(track: Track) -> float:
    """The detector's noise, from fourth differences, which sway hardly reaches."""
    rough = np.diff(track.seen.centres_px, 4, axis=0)
    return float(np.median(rough**2) / (70 * 0.455)) + 1e-4 if len(rough) else 1.0


def _is_known(track: Track, times_s: np.ndarray) -> np.ndarray:
    seen_s = times_s[track.frames]
    following = np.searchsorted(seen_s, times_s).clip(1, len(seen_s) - 1)
    return (
        np.minimum(np.abs(seen_s[following] - times_s), np.abs(seen_s[following - 1] - times_s))
        <= LONGEST_BRIDGE_S
    )


def smooth(
    tracks: list[Track], times_s: np.ndarray, frequencies_hz: np.ndarray
) -> list[Trajectory]:
    if not tracks:
        return []
    stencils = [_stencil(times_s, frequency) for frequency in frequencies_hz]
    stiffness = [
        STIFFNESS * jitter_px2(t) / (0.4 * t.seen.centres_px.var(0).mean() + 0.01) for t in tracks
    ]
    calm = np.zeros((len(times_s) - 2, 2))
    offsets = [_fit(track, stencils[i], calm, stiffness[i]) for i, track in enumerate(tracks)]

    if len(tracks) > NEIGHBOURS:
        seen = np.zeros((len(tracks), len(times_s), 1), np.float32)
        for own, track in zip(seen, tracks, strict=True):
            own[track.frames] = 1
        seen = seen[:, 1:-1]
        winds = (
            np.array([_wind_of(*own) for own in zip(stencils, offsets, strict=True)], np.float32)
            * seen
        )
        centres = np.array([track.centre_px for track in tracks])
        blur = GUST_SMOOTHING_S / np.median(np.diff(times_s))
        for index, around in enumerate(KDTree(centres).query(centres, NEIGHBOURS + 1)[1][:, 1:]):
            wind = gaussian_filter1d(
                winds[around].sum(0) / (seen[around].sum(0) + 0.5), blur, axis=0
            )
            offsets[index] = _fit(
                tracks[index], stencils[index], SHARED_WIND * wind, stiffness[index]
            )
    return [
        Trajectory(t, t.centre_px + own, _is_known(t, times_s))
        for t, own in zip(tracks, offsets, strict=True)
    ]
