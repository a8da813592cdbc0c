"""The camera's own motion: what points all over the picture share exactly.

Stems never sway quite alike, while a swaying pole moves everything as one. The points are patches
of optical flow, whose stillest show the background, or the ears when there are no pictures.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from edge.core.polylines import norms
from edge.core.traits import Missing, Value
from edge.wheat.sway.spectra import power_spectra
from edge.wheat.tracking.tracks import Track

MIN_POINTS = 6  # twice the three ways in which a camera can turn
BACKGROUND_SHARE = 0.1  # of the points: more than a date stamp or one large ear covers
MIN_WIDTH_SHARE = 0.1  # of the picture: points less spread out than this may lie on one stem
MIN_SHARED_RATIO = 20.0  # of shared to other power: stems in the same gusts reach about 10
STILL_PX = 0.3  # a step that moves a point by less is within the error of measuring it
TRAVEL_SHARE = 0.4  # of the distance covered: a swaying camera ends far nearer to its start
OUTLIER_RATIO = 4.0  # to the background's usual miss

TRAVELLING = Missing("the camera is travelling")
NOTHING_STILL = Missing("too little in view is still to show the camera's motion")


@dataclass(frozen=True)
class CameraMotion:
    turns: np.ndarray  # (frames, 3): pan and tilt in pixels, and roll in radians
    centre_px: np.ndarray = field(default_factory=lambda: np.zeros(2))
    focal_px: float = np.inf
    unknown: Missing | None = None  # why the turns are all zero

    def shifts(self, places_px: np.ndarray) -> np.ndarray:
        """(places, 2, 3): how each turn moves each place. A wide lens moves its edges further."""
        offsets = places_px - self.centre_px
        slopes = offsets / self.focal_px
        across = offsets[:, ::-1, None] * [[-1], [1]]
        return np.dstack([np.eye(2) + slopes[:, :, None] * slopes[:, None], across])

    def paths_px(self, places_px: np.ndarray) -> np.ndarray:
        """(places, frames, 2): how things that stand still there move in the picture."""
        return self.turns @ self.shifts(places_px).transpose(0, 2, 1)

    def removed_from(self, track: Track) -> Track:
        if not self.turns.any():
            return track
        (path,) = self.paths_px(track.centre_px[None])
        steps = np.diff(path, axis=0, prepend=path[:1])
        return track.with_sightings(
            centres_px=track.seen.centres_px - path[track.frames],
            steps_px=track.seen.steps_px - steps[track.frames],
        )

    def traits(self, times_s: np.ndarray) -> dict[str, Value]:
        frequency: Value = self.unknown or Missing("the camera is still")
        motion = self.turns * [1, 1, np.linalg.norm(self.centre_px)]
        if motion.std(0).max() > STILL_PX:
            frequencies, power = power_spectra(times_s, motion.T)
            frequency = frequencies[power.sum(0).argmax()]
        return {
            "camera_motion_px": self.unknown or np.hypot(*self.turns[:, :2].std(0)),
            "camera_roll_deg": self.unknown or np.degrees(self.turns[:, 2].std()),
            "camera_frequency_hz": frequency,
        }


def track_steps(tracks: list[Track], frame_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The longest tracks' places, and their (frames, tracks, 2) steps, which are NaN in gaps."""
    tracks = sorted(tracks, key=lambda track: -len(track.frames))[:200]  # enough for a fit
    paths = np.full((frame_count, len(tracks), 2), np.nan)
    for index, track in enumerate(tracks):
        paths[track.frames, index] = track.seen.centres_px
    places = np.reshape([track.centre_px for track in tracks], (-1, 2))
    return places, np.diff(paths, axis=0, prepend=np.nan)


def _medians(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Of the known values along the first axis, or 0. Many times faster than nanmedian."""
    ranked = np.sort(np.where(known, values, np.inf), 0)
    count = known.sum(0)
    middles = np.take_along_axis(ranked, np.array([(count - 1) // 2, count // 2]), 0)
    return np.nan_to_num(middles.mean(0), posinf=0)


def _travels(steps_px: np.ndarray, least_px: float) -> bool:
    by_point = steps_px.transpose(1, 0, 2)
    usual = _medians(by_point, np.isfinite(by_point))
    return bool(np.linalg.norm(usual.sum(0)) > max(least_px, TRAVEL_SHARE * norms(usual).sum()))


def _fit_turns(
    shifts: np.ndarray, steps: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's turn, the steps that it leaves unexplained, and each point's weight."""
    stillest = max(int(BACKGROUND_SHARE * len(shifts)), MIN_POINTS) - 1
    rows, misses = shifts.reshape(-1, 3), steps
    products = (shifts.transpose(0, 2, 1) @ shifts).reshape(-1, 9)
    for attempt in range(6):
        squared = np.einsum("fpa,fpa->fp", misses, misses) + 1e-6
        usual = _medians(squared, seen) if attempt else squared.mean(0, where=seen)
        least = np.sort(usual)[stillest]
        # Starting from the stillest keeps a canopy that sways as one from outvoting them.
        weights = np.minimum(least / usual, 1) ** (1 if attempt else 8)
        # Background counts only while no ear passes over it.
        clear = seen / (1 + squared / (OUTLIER_RATIO**2 * least)) ** 2
        normal = ((clear * weights) @ products).reshape(-1, 3, 3) + 1e-9 * np.eye(3)
        moments = (steps * (clear * weights)[..., None]).reshape(len(steps), -1) @ rows
        turns = np.linalg.solve(normal, moments[..., None])[..., 0]
        misses = steps - (turns @ rows.T).reshape(steps.shape)
    return turns, misses * clear[..., None], weights


def find_camera_motion(
    places_px: np.ndarray,
    steps_px: np.ndarray,
    size_px: np.ndarray | None,
    focal_px: float = np.inf,
) -> CameraMotion:
    """`steps_px` is (frames, places, 2), each from the frame before, or NaN."""
    size_px = places_px.max(0, initial=0) if size_px is None else size_px
    camera = CameraMotion(np.zeros((len(steps_px), 3)), size_px / 2, focal_px, NOTHING_STILL)
    seen = np.isfinite(steps_px[..., 0])
    if len(places_px) and _travels(steps_px, MIN_WIDTH_SHARE * size_px.min()):
        return replace(camera, unknown=TRAVELLING)
    usable = seen.sum(0) > seen.sum(0).max(initial=0) / 4
    if usable.sum() < MIN_POINTS:
        return camera
    places_px, seen, shifts = places_px[usable], seen[:, usable], camera.shifts(places_px[usable])
    turns, misses, weights = _fit_turns(shifts, np.nan_to_num(steps_px[:, usable]), seen)
    if np.cov(places_px[:, 0], aweights=weights, ddof=0) < (MIN_WIDTH_SHARE * size_px[0]) ** 2:
        return camera

    # A pole rings at its own pitch, so each frequency is judged by itself.
    waves = dct(turns, axis=0)
    shared, other = (
        uniform_filter1d(np.einsum("fpa,fpa,p->f", part, part, weights), 5)
        for part in (np.tensordot(waves, shifts, (1, 2)), dct(misses, axis=0))
    )
    exact = shared > MIN_SHARED_RATIO * other
    if not exact.any() and np.average(misses.var(0).sum(1), weights=weights) > STILL_PX**2:
        return camera
    exact = maximum_filter1d(exact, 11)  # a peak's skirts belong to it
    path = idct(waves * exact[:, None], axis=0).cumsum(0)
    return replace(camera, turns=path - path.mean(0), unknown=None)
