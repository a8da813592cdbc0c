"""What a stereo camera adds: paths in millimetres, heights, and ears per square metre."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from calibration.rig import StereoRig
from edge.core import polylines
from edge.core.traits import Missing, Value, derive
from edge.wheat.depth.ear_depth import matched_frames_share
from edge.wheat.sway.ears import Ear

MIN_MATCHED_SHARE = 0.5
DEPTH_SMOOTHING_S = 0.07
# In a flatter view, far ears hide behind near ones and the count no longer covers the area.
MIN_DEPRESSION_DEG = 25.0

NO_GRAVITY = Missing("gravity is not known")


def _rays(rig: StereoRig, px: np.ndarray) -> np.ndarray:
    flat = cv2.undistortPoints(
        px.reshape(-1, 1, 2).astype(float), rig.left.matrix, rig.left.distortion
    )
    return np.c_[flat.reshape(-1, 2), np.ones(len(px))]


def _path_mm(ear: Ear, times_s: np.ndarray, rig: StereoRig) -> np.ndarray | Missing:
    track = ear.trajectory.track
    depths = track.seen.points_mm[:, 2]
    matched = np.isfinite(depths)
    if matched.mean() < MIN_MATCHED_SHARE * matched_frames_share(times_s):
        return Missing("the ear does not match between the eyes")
    filled = np.interp(
        times_s, times_s[track.frames[matched]], median_filter(depths[matched], 3, mode="nearest")
    )
    smoothed = gaussian_filter1d(filled, DEPTH_SMOOTHING_S / np.median(np.diff(times_s)))
    return _rays(rig, ear.trajectory.centres_px) * smoothed[:, None]


def with_millimetres(
    ear: Ear,
    times_s: np.ndarray,
    rig: StereoRig | Missing,
    up: np.ndarray | None,
    camera_height_mm: float | None,
) -> Ear:
    path = rig if isinstance(rig, Missing) else _path_mm(ear, times_s, rig)
    if isinstance(path, Missing):
        return replace(
            ear,
            traits={
                **ear.traits,
                **dict.fromkeys(("amplitude_mm", "speed_mm_s", "distance_mm", "height_mm"), path),
            },
        )
    known = ear.trajectory.is_known
    middle = path[known].mean(0)
    height: Value = Missing("the camera's height is not configured")
    if camera_height_mm is not None:
        height = NO_GRAVITY if up is None else camera_height_mm + middle @ up
    speeds = (np.diff(polylines.arc_lengths(path)) / np.diff(times_s))[known[1:] & known[:-1]]
    values = {
        # Where the picture's own motion is withheld, so is this.
        "amplitude_mm": derive(
            lambda _: float(np.sqrt(path[known].var(0).sum())), ear.traits["amplitude_px"]
        ),
        "speed_mm_s": derive(
            lambda _: float(speeds.sum() / max(len(speeds), 1)), ear.traits["speed_px_s"]
        ),
        "distance_mm": middle[2],
        "height_mm": height,
    }
    return replace(ear, traits={**ear.traits, **values}, points_mm=path)


def ears_per_m2(
    ears: list[Ear], outline_px: np.ndarray, rig: StereoRig | Missing, up: np.ndarray | None
) -> Value:
    """The count over the area that the outline encloses on a level plane through the ears."""
    places = [ear.points_mm.mean(0) for ear in ears if ear.points_mm is not None]
    if isinstance(rig, Missing):
        return rig
    if not places:
        return Missing("no ear has a distance")
    if up is None:
        return NO_GRAVITY
    rays = polylines.unit(
        _rays(rig, polylines.resample(np.vstack([outline_px, outline_px[:1]]), 400))
    )
    if (rays @ up).max() > -np.sin(np.radians(MIN_DEPRESSION_DEG)):
        return Missing("the view is too flat for an area")
    corners = rays * (np.median(np.array(places) @ up) / (rays @ up))[:, None]
    return len(ears) / (abs(np.cross(corners[:-1], corners[1:]).sum(0) @ up) / 2e6)
