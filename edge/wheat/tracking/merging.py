"""Joins tracks that show the same ear at different times, and drops those that show none."""

import math

import numpy as np
from scipy.spatial import KDTree

from edge.wheat.tracking.tracks import SIDE_LOG_SPREAD, Track

MAX_TOGETHER_SHARE = 0.3  # of the shorter track's frames: one ear is seldom boxed twice at once
MAX_MISFIT_SD = 3.0  # less leaves ears in pieces, and more joins neighbours
ROOT_SHARE = 0.12  # of an ear's size: how far its box's centre shifts as parts of it are hidden
MIN_SEEN_SHARE = 0.25  # of the frames: false boxes come and go
MIN_SURE_SHARE = 0.4  # of the sightings: a real ear's score also falls while it is half hidden
STILL_SHARE = 0.25  # of the usual sway: a box that ignores the wind is on the soil or a low leaf


def _misfit(long: Track, short: Track, sway_px2: np.ndarray) -> float:
    """How unlike two views of one ear the tracks are, in standard deviations."""
    sides = (math.dist(long.log_sides, short.log_sides) / SIDE_LOG_SPREAD) ** 2
    if sides > MAX_MISFIT_SD**2:
        return np.inf
    together = long.frames.take(long.frames.searchsorted(short.frames), mode="clip") == short.frames
    if np.count_nonzero(together) > MAX_TOGETHER_SHARE * len(short.frames):
        return np.inf
    # A short track may have seen only one end of a swing.
    spread = sway_px2 / 2 + (ROOT_SHARE * long.size_px) ** 2 * np.eye(2)
    apart = short.centre_px - long.centre_px
    return math.sqrt(apart @ np.linalg.solve(spread, apart) + sides)


def merge(tracks: list[Track], frame_count: int, min_score: float) -> list[Track]:
    tracks = sorted(tracks, key=lambda track: -len(track.frames))
    if not tracks:
        return []
    steady = [track for track in tracks if 2 * len(track.frames) > len(tracks[0].frames)]
    sways = sorted((np.cov(track.seen.centres_px.T) for track in steady), key=np.trace)
    sway_px2 = np.mean(sways[len(sways) // 4 : 3 * len(sways) // 4 + 1], axis=0)
    sway_px, size_px = np.sqrt(np.trace(sway_px2)), np.median([t.size_px for t in steady])
    centres = np.array([track.centre_px for track in tracks])
    within_reach = KDTree(centres).query_ball_point(centres, MAX_MISFIT_SD * sway_px + size_px)
    ears: dict[int, Track] = {}
    for index, (track, around) in enumerate(zip(tracks, within_reach, strict=True)):
        misfit, host = min(
            ((_misfit(ears[other], track, sway_px2), other) for other in around if other in ears),
            default=(np.inf, index),
        )
        if misfit < MAX_MISFIT_SD:
            ears[host] = ears[host].joined(track)
        else:
            ears[index] = track
    # Sway is judged in each ear's own size, since far ears move by fewer pixels.
    least_sway = STILL_SHARE * (sway_px / size_px - ROOT_SHARE)
    return [
        ear
        for ear in ears.values()
        if len(ear.frames) >= MIN_SEEN_SHARE * frame_count
        and np.mean(ear.seen.scores >= min_score) >= MIN_SURE_SHARE
        and math.sqrt(ear.variance_px2) > least_sway * ear.size_px
    ]
