"""Positions for every frame, bridging gaps as an oscillator in its neighbours' wind would."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solveh_banded

from edge.core.assignment import nearest
from edge.wheat.tracking.oscillators import DAMPING_RATIO
from edge.wheat.tracking.tracks import NEIGHBOURS, Track, gaps_to

LONGEST_BRIDGE_S = 1.0  # about one swing: further from a sighting, an ear's place is unknown
WIND_SHARE = 0.2  # of an ear's variance: how much wind its neighbours leave unexplained


@dataclass(frozen=True)
class Trajectory:
    track: Track
    centres_px: np.ndarray  # (frames, 2), for the whole window
    is_known: np.ndarray  # (frames,): seen, or near enough to sightings to be bridged
    camera_px: np.ndarray  # (frames, 2): the camera's own motion, which `centres_px` is without
    size_px: np.ndarray | None  # of the pictures; None when there are only detections

    @property
    def picture_px(self) -> np.ndarray:
        """Where the ear is in each picture."""
        return self.centres_px + self.camera_px

    def boxes_px(self) -> tuple[np.ndarray, np.ndarray]:
        """Left, top, width and height within the picture, and the frames that show the ear."""
        centres, half = self.picture_px, self.track.sides_px / 2
        low, high, shown = centres - half, centres + half, self.is_known
        if self.size_px is not None:
            low, high = low.clip(0, self.size_px), high.clip(0, self.size_px)
            shown = shown & ((centres >= 0) & (centres <= self.size_px)).all(1)
            shown |= self.is_known & ~shown.any()  # a tip at the edge is still an ear
        return np.hstack([low, high - low]), shown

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


def _fit(track: Track, stencil: np.ndarray, wind: np.ndarray) -> np.ndarray:
    """Centres that balance the sightings against unexplained wind."""
    count = stencil.shape[1]
    stiffness = track.jitter_px2 / (WIND_SHARE * track.variance_px2 + 0.01)
    bands, targets = np.zeros((3, count + 2)), np.zeros((count + 2, 2))
    for first in range(3):
        targets[first : first + count] += stiffness * stencil[first, :, None] * wind
        for second in range(first, 3):
            bands[second - first, first : first + count] += (
                stiffness * stencil[first] * stencil[second]
            )
    bands[0] += 1e-9
    bands[0, track.frames] += 1
    targets[track.frames] += track.seen.centres_px - track.centre_px
    return track.centre_px + solveh_banded(bands, targets, lower=True, check_finite=False)


def usual_swing(tracks: list[Track]) -> float:
    """In the ears' own sizes. Beyond 1, a hidden ear is soon far from its forecast."""
    return float(np.sqrt(np.median([t.variance_px2 / t.size_px**2 for t in tracks] or 0)))


def smooth_alone(
    tracks: list[Track],
    times_s: np.ndarray,
    usual_hz: float,
    cameras_px: np.ndarray,
    size_px: np.ndarray | None,
) -> list[Trajectory]:
    """As usual ears in no wind, which is enough to find their frequencies roughly."""
    stencil, calm = _stencil(times_s, usual_hz), np.zeros((len(times_s) - 2, 2))
    bridge_s = LONGEST_BRIDGE_S / max(usual_swing(tracks), 1) ** 4
    known = (gaps_to(times_s[track.frames], times_s) <= bridge_s for track in tracks)
    return [
        Trajectory(track, _fit(track, stencil, calm), is_known, camera_px, size_px)
        for track, is_known, camera_px in zip(tracks, known, cameras_px, strict=True)
    ]


def smooth_together(
    rough: list[Trajectory], times_s: np.ndarray, frequencies_hz: list[float]
) -> list[Trajectory]:
    """Each at its own frequency, in the wind that its neighbours show."""
    stencils = [_stencil(times_s, frequency) for frequency in frequencies_hz]
    winds = np.zeros((len(rough), len(times_s) - 2, 2), np.float32)
    if len(rough) > NEIGHBOURS:
        seen = np.zeros((len(rough), len(times_s), 1), np.float32)
        for index, path in enumerate(rough):
            seen[index, path.track.frames] = 1
            threes = sliding_window_view(path.centres_px - path.track.centre_px, 3, axis=0)
            winds[index] = np.einsum("fak,kf->fa", threes, stencils[index])
        seen = seen[:, 1:-1]
        winds *= seen
        centres = np.array([path.track.centre_px for path in rough])
        around = nearest(centres, centres, NEIGHBOURS + 1)[:, 1:].T
        # The extra one is a calm neighbour, for frames in which few are seen.
        winds[:] = sum(winds[ring] for ring in around) / (sum(seen[ring] for ring in around) + 1)
    return [
        replace(path, centres_px=_fit(path.track, stencil, wind))
        for path, stencil, wind in zip(rough, stencils, winds, strict=True)
    ]
