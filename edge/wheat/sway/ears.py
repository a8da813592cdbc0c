"""How each ear sways in the picture."""

from dataclasses import dataclass, fields

import numpy as np

from edge.core import polylines
from edge.core.traits import Missing, Value, Values
from edge.wheat.sway.camera import TRAVELLING, CameraMotion
from edge.wheat.sway.spectra import (
    LIKE_CAMERA,
    MIN_RECORD_S,
    ROUNDS,
    STILL,
    TOO_SHORT,
    Resonance,
    along_main_axis,
    find_resonances,
    sway_spectra,
)
from edge.wheat.tracking.oscillators import USUAL_HZ
from edge.wheat.tracking.texture import steadied
from edge.wheat.tracking.tracks import JITTER_SHARE, Track
from edge.wheat.tracking.trajectories import Trajectory, smooth_alone, smooth_together, usual_swing

TEXTURE_JITTER_SHARE = 0.012  # of an ear's size: video compression moves its texture by less
LOST = Missing("the ears swing too widely to be told apart")


@dataclass(frozen=True)
class Ear:
    trajectory: Trajectory
    traits: Values
    points_mm: np.ndarray | None = None  # (frames, 3), when the camera is a calibrated pair


def _amplitude_px(track: Track) -> float:
    return float(np.sqrt(max(track.variance_px2 - 2 * track.jitter_px2, 0)))


def _least_sway_px(track: Track) -> float:
    return track.size_px * (TEXTURE_JITTER_SHARE if track.is_steadied else JITTER_SHARE)


def _followed(is_known: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The steps that lie in unbroken stretches of a few swings. A shorter one may be any ear's."""
    stretches, steps = np.cumsum(~is_known)[1:], is_known[1:] & is_known[:-1]
    lengths_s = np.bincount(stretches, np.diff(times_s) * steps)
    return steps & (lengths_s[stretches] >= MIN_RECORD_S)


def _resonances(
    trajectories: list[Trajectory], times_s: np.ndarray, rounds: int = ROUNDS
) -> list[Resonance | Missing]:
    if not trajectories:
        return []
    followed = np.array([_followed(t.is_known, times_s) for t in trajectories])
    steps = np.diff([t.measured_px for t in trajectories], axis=1) * followed[..., None]
    paths = np.pad(steps.cumsum(1), ((0, 0), (1, 0), (0, 0)))
    # Bridging may at most double the record.
    shares = np.minimum(
        followed.mean(1), [2 * len(t.track.frames) / len(times_s) for t in trajectories]
    )
    followed_s = shares * np.ptp(times_s)
    least = np.array([_least_sway_px(t.track) for t in trajectories])
    spectra = sway_spectra(times_s, paths, np.array([t.camera_px for t in trajectories]), least)
    if isinstance(spectra, Missing):
        return [spectra] * len(trajectories)
    # Bridged gaps can hold motion that was never seen.
    spectra.sways[[_amplitude_px(t.track) for t in trajectories] <= least] = False
    fits = find_resonances(spectra, followed_s, rounds)
    unfollowed = LOST if usual_swing([t.track for t in trajectories]) > 1 else TOO_SHORT
    return [fit if steps.any() else unfollowed for fit, steps in zip(fits, followed, strict=True)]


def _swing_s(times_s: np.ndarray, offsets: np.ndarray, least: float) -> Value:
    """The median time between turning points, passing over wiggles smaller than `least`."""
    turns = np.flatnonzero(np.diff(np.sign(np.diff(offsets)))) + 1
    wide = np.abs(np.diff(offsets[turns])) > least
    return float(np.median(np.diff(times_s[turns])[wide])) if wide.any() else STILL


def _ear_traits(trajectory: Trajectory, times_s: np.ndarray, fit: Resonance | Missing) -> Values:
    track, known = trajectory.track, trajectory.is_known
    step_s = np.ptp(times_s) / (len(times_s) - 1)
    amplitude = _amplitude_px(track)
    (offsets,), ((x, y),) = along_main_axis(trajectory.centres_px[None, known])
    steps = np.diff(trajectory.centres_px, axis=0)[known[1:] & known[:-1]]
    path = polylines.length(np.vstack([np.zeros(2), steps.cumsum(0)]))
    moves = fit not in (STILL, LIKE_CAMERA) and amplitude > _least_sway_px(track)
    still = fit if fit is LIKE_CAMERA else STILL
    motion: dict[str, Value] = {
        "amplitude_px": amplitude,
        "direction_deg": np.degrees(np.arctan2(-y, x)) % 180 if moves else still,
        "path_length_px": path,
        "speed_px_s": path / (max(len(steps), 1) * step_s),
        "swing_s": _swing_s(times_s[known], offsets, amplitude / 2) if moves else still,
    }
    names = [field.name for field in fields(Resonance)]
    resonance = dict.fromkeys(names, fit) if isinstance(fit, Missing) else dict(vars(fit))
    if isinstance(fit, Resonance) and 2 * len(track.frames) < known.sum():
        # Each bridged gap loses the swing's phase, which widens the peak as damping does.
        resonance |= dict.fromkeys(("damping_ratio", "damping_error"), Missing("hidden too often"))
    return {
        **resonance,
        **(dict.fromkeys(motion, fit) if fit in (TRAVELLING, LOST) else motion),
        "x_px": track.centre_px[0],
        "y_px": track.centre_px[1],
        "seen_s": len(track.frames) * step_s,
    }


def measure_ears(
    tracks: list[Track],
    times_s: np.ndarray,
    camera: CameraMotion,
    size_px: np.ndarray | None,
    canopy_hz: Value,
) -> list[Ear]:
    """Each ear's sway in the picture. Its gaps are first bridged at the canopy's frequency."""
    tracks = sorted(map(steadied, tracks), key=lambda track: track.ear)
    places = np.reshape([track.centre_px for track in tracks], (-1, 2))
    usual_hz = USUAL_HZ if isinstance(canopy_hz, Missing) else canopy_hz
    trajectories = smooth_alone(tracks, times_s, usual_hz, camera.paths_px(places), size_px)
    fits: list[Resonance | Missing] = [TRAVELLING] * len(tracks)
    if camera.unknown is not TRAVELLING:
        # Gaps are bridged better once each ear's own frequency is roughly known.
        rough = [
            fit.frequency_hz if isinstance(fit, Resonance) else usual_hz
            for fit in _resonances(trajectories, times_s, rounds=2)
        ]
        trajectories = smooth_together(trajectories, times_s, rough)
        fits = _resonances(trajectories, times_s)
    return [Ear(t, _ear_traits(t, times_s, fit)) for t, fit in zip(trajectories, fits, strict=True)]
