"""What a stereo camera adds: paths in millimetres, heights, and ears per square metre."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from calibration.rig import StereoRig
from edge.core import polylines
from edge.core.site import Plot, corners_of
from edge.core.traits import NO_GRAVITY, Missing, Value, derive
from edge.wheat.depth.ear_depth import matched_frames_share
from edge.wheat.sway.ears import LOST, Ear
from edge.wheat.tracking.tracks import noise_samples

MIN_MATCHED_SHARE = 0.5  # of the tries: an ear that fails more often has false matches too
DEPTH_SMOOTHING_S = 0.07  # about one match, which leaves most of a swing
# In a flatter view, far ears hide behind near ones and the count no longer covers the area.
MIN_DEPRESSION_DEG = 25.0


def _rays(rig: StereoRig, px: np.ndarray) -> np.ndarray:
    flat = cv2.undistortPoints(
        px.reshape(-1, 1, 2).astype(float), rig.left.matrix, rig.left.distortion
    )
    return np.c_[flat.reshape(-1, 2), np.ones(len(px))]


def _depths_mm(times_s: np.ndarray, matched_s: np.ndarray, matched_mm: np.ndarray) -> np.ndarray:
    """For each frame, varying only as much as the matches do beyond their own noise."""
    off = np.abs(matched_mm - np.median(matched_mm))
    kept = off <= 6 * np.median(off)  # four standard deviations: beyond, it was another ear
    matched_s, matched_mm = matched_s[kept], matched_mm[kept].astype(float)
    noise = noise_samples(matched_mm).mean()
    sway = matched_mm.var() - noise
    if sway < 3 * noise * np.sqrt(2 / len(matched_mm)):  # within three standard errors of none
        return np.full(len(times_s), matched_mm.mean())
    filled = np.interp(times_s, matched_s, matched_mm - matched_mm.mean())
    smoothed = gaussian_filter1d(filled, DEPTH_SMOOTHING_S / np.median(np.diff(times_s)))
    kept_variance = np.interp(matched_s, times_s, smoothed).var() + 1e-9
    return matched_mm.mean() + smoothed * np.sqrt(sway / kept_variance)


def _path_mm(ear: Ear, times_s: np.ndarray, rig: StereoRig) -> np.ndarray | Missing:
    track = ear.trajectory.track
    matched = np.isfinite(track.seen.points_mm[:, 2])
    if matched.mean() < MIN_MATCHED_SHARE * matched_frames_share(times_s):
        return Missing("the ear does not match between the eyes")
    depths = _depths_mm(times_s, times_s[track.frames[matched]], track.seen.points_mm[matched, 2])
    return _rays(rig, ear.trajectory.centres_px) * depths[:, None]


def with_millimetres(
    ear: Ear,
    times_s: np.ndarray,
    rig: StereoRig | Missing,
    up: np.ndarray | None,
    camera_height_mm: float | None,
) -> Ear:
    path = rig if isinstance(rig, Missing) else _path_mm(ear, times_s, rig)
    if isinstance(path, Missing):
        names = ("amplitude_mm", "speed_mm_s", "distance_mm", "height_mm")
        return replace(ear, traits={**ear.traits, **dict.fromkeys(names, path)})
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
    ears: list[Ear], plot: Plot | None, rig: StereoRig | Missing, up: np.ndarray | None
) -> Value:
    """The count over the area within the plot's polygon and range, on the ears' level plane."""
    places = [ear.points_mm.mean(0) for ear in ears if ear.points_mm is not None]
    if isinstance(rig, Missing):
        return rig
    if 2 * sum(ear.traits["amplitude_px"] is LOST for ear in ears) > len(ears):
        return LOST
    if not places:
        return Missing("no ear has a distance")
    if up is None:
        return NO_GRAVITY
    outline_px = corners_of(plot, rig.size).clip(0, rig.size)
    border_px = polylines.resample(np.vstack([outline_px, outline_px[:1]]), 400)
    rays = polylines.unit(_rays(rig, border_px))
    descents, (near_mm, far_mm) = -rays @ up, (plot and plot.distance_mm) or (0, np.inf)
    drop_mm = -np.median(np.array(places) @ up)
    corners = rays * (drop_mm / descents.clip(1e-6))[:, None]
    in_reach = corners[:, 2] <= far_mm
    if drop_mm <= 0 or (descents[in_reach] < np.sin(np.radians(MIN_DEPRESSION_DEG))).any():
        return Missing("the view is too flat for an area")
    # Corners outside the range slide along the plane to its limit, where they enclose nothing.
    away = np.array([0, 0, 1]) - up[2] * up
    beyond_mm = corners[:, 2] - corners[:, 2].clip(near_mm, far_mm)
    corners -= beyond_mm[:, None] * away / max(away[2], 1e-9)
    return len(ears) / (abs(np.cross(corners[:-1], corners[1:]).sum(0) @ up) / 2e6)
