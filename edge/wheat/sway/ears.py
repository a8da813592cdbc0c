"""How each ear sways in the picture."""

from dataclasses import dataclass, fields

import numpy as np

from edge.core import polylines
from edge.core.traits import Missing, Value, Values
from edge.wheat.sway.flow import FLOW_PX
from edge.wheat.sway.spectra import STILL, Resonance, along_main_axis, find_resonances
from edge.wheat.tracking.oscillators import USUAL_HZ
from edge.wheat.tracking.texture import steadied
from edge.wheat.tracking.tracks import Track
from edge.wheat.tracking.trajectories import Trajectory, smooth_alone, smooth_together

# Of an ear's size. Video compression alone moves a box, or a texture, by less.
LEAST_BOX_SWAY, LEAST_TEXTURE_SWAY = 0.03, 0.012
TRAVELLING = Missing("the camera is travelling")
# Travel is a net movement of this many ear sizes, or flow pictures, that swaying cannot explain.
TRAVEL_EARS, TRAVEL_PICTURES, TRAVEL_SHARE = 3.0, 0.15, 0.4


@dataclass(frozen=True)
class Ear:
    trajectory: Trajectory
    traits: Values
    points_mm: np.ndarray | None = None  # (frames, 3), when the camera is a calibrated pair


def _travels(steps: np.ndarray, far: float) -> bool:
    """`steps` is (frames, 2): the movement that most of the view shares."""
    net = float(np.linalg.norm(steps.sum(0)))
    return net > far and net > TRAVEL_SHARE * np.linalg.norm(steps, axis=1).sum()


def camera_travels(tracks: list[Track], frame_count: int, flow: np.ndarray | None) -> bool:
    if flow is not None:
        return _travels(
            np.median(flow.reshape(len(flow), -1, 2), axis=1), TRAVEL_PICTURES * FLOW_PX
        )
    totals, counts = np.zeros((frame_count, 2)), np.zeros((frame_count, 1))
    for track in tracks:
        totals[track.frames[1:]] += (
            np.diff(track.seen.centres_px, axis=0) / np.diff(track.frames)[:, None]
        )
        counts[track.frames[1:]] += 1
    return bool(tracks) and _travels(
        totals / counts.clip(1), TRAVEL_EARS * float(np.median([t.size_px for t in tracks]))
    )


def _amplitude_px(track: Track) -> float:
    return float(np.sqrt(max(track.variance_px2 - 2 * track.jitter_px2, 0)))


def _least_sway_px(track: Track) -> float:
    return track.size_px * (LEAST_TEXTURE_SWAY if track.is_steadied else LEAST_BOX_SWAY)


def _resonances(trajectories: list[Trajectory], times_s: np.ndarray) -> list[Resonance | Missing]:
    if not trajectories:
        return []
    records = along_main_axis(np.array([t.measured_px for t in trajectories]))[0]
    # Bridging may at most double the record.
    shares = [min(t.is_known.mean(), 2 * len(t.track.frames) / len(times_s)) for t in trajectories]
    followed_s = np.array(shares) * np.ptp(times_s)
    least = np.array([_least_sway_px(t.track) for t in trajectories])
    # Bridged gaps can hold motion that was never seen.
    least[[_amplitude_px(t.track) for t in trajectories] <= least] = np.inf
    return find_resonances(times_s, records, followed_s, least)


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
    moves = fit is not STILL and amplitude > _least_sway_px(track)
    motion: dict[str, Value] = {
        "amplitude_px": amplitude,
        "direction_deg": np.degrees(np.arctan2(-y, x)) % 180 if moves else STILL,
        "path_length_px": path,
        "speed_px_s": path / (max(len(steps), 1) * step_s),
        "swing_s": _swing_s(times_s[known], offsets, amplitude / 2) if moves else STILL,
    }
    names = [field.name for field in fields(Resonance)]
    return {
        **(dict.fromkeys(names, fit) if isinstance(fit, Missing) else vars(fit)),
        **(dict.fromkeys(motion, fit) if fit is TRAVELLING else motion),
        "x_px": track.centre_px[0],
        "y_px": track.centre_px[1],
        "seen_s": len(track.frames) * step_s,
    }


def measure_ears(tracks: list[Track], times_s: np.ndarray, travelling: bool) -> list[Ear]:
    """Each ear's sway in the picture."""
    tracks = sorted(map(steadied, tracks), key=lambda track: track.ear)
    trajectories = smooth_alone(tracks, times_s)
    fits: list[Resonance | Missing] = [TRAVELLING] * len(tracks)
    if not travelling:
        # Gaps are bridged better once each ear's own frequency is roughly known.
        rough = [
            fit.frequency_hz if isinstance(fit, Resonance) else USUAL_HZ
            for fit in _resonances(trajectories, times_s)
        ]
        trajectories = smooth_together(trajectories, times_s, rough)
        fits = _resonances(trajectories, times_s)
    return [Ear(t, _ear_traits(t, times_s, fit)) for t, fit in zip(trajectories, fits, strict=True)]
