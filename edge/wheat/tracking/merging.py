"""Joins tracks that show the same ear at different times, and drops those that show none."""

import math

import numpy as np
from scipy.spatial import KDTree

from edge.core.polylines import norms
from edge.wheat.detecting.detections import MIN_EAR_SCORE
from edge.wheat.tracking.tracks import Track

MAX_SHARED = 0.3  # of the shorter track's frames
MAX_MISFIT = 3.0
SIDE_SPREAD = 0.06
NESTED_SHARE, NESTED_SIZE = 0.8, 0.3
NESTING_SAMPLES = 100
LOOK_SPREAD = 0.15
MIN_SEEN_SHARE, ALWAYS_ENOUGH = 0.25, 300  # of the frames, and in sightings


def _shared(long: Track, short: Track) -> tuple[np.ndarray, np.ndarray]:
    """The sightings of each track in the frames that both have."""
    places = np.minimum(long.frames.searchsorted(short.frames), len(long.frames) - 1)
    both = np.flatnonzero(long.frames[places] == short.frames)
    return places[both], both


def _unlikeness(longer: list[Track], short: Track) -> np.ndarray:
    """Of their boxes and looks, in variances."""
    sides = np.log(np.array([track.sides_px for track in longer]) / short.sides_px)
    looks = np.array([track.look for track in longer]) - short.look
    side_variance = SIDE_SPREAD**2 * (1 + 2 / len(short.frames))
    return norms(sides) ** 2 / side_variance + norms(looks) ** 2 / LOOK_SPREAD


def _misfit(long: Track, short: Track, unlike: float, sway_px2: np.ndarray) -> float:
    """How unlike two views of one ear the tracks are, in standard deviations."""
    if len(_shared(long, short)[0]) > MAX_SHARED * len(short.frames):
        return np.inf
    # A short track catches only part of a swing, so its mean says less about its root.
    spread = sway_px2 * (0.15 + 1 / (1 + len(short.frames) / 25))
    spread += (0.12 * long.size_px) ** 2 * np.eye(2)
    apart = short.centre_px - long.centre_px
    return float(np.sqrt(apart @ np.linalg.solve(spread, apart) + unlike))


def _doubles(long: Track, short: Track) -> bool:
    """Whether the two are one ear boxed twice: real neighbours part as they sway."""
    if math.dist(long.centre_px, short.centre_px) > long.size_px + short.size_px:
        return False
    own, other = _shared(long, short)
    if len(own) <= MAX_SHARED * len(short.frames):
        return False
    own, other = (sightings[:: len(sightings) // NESTING_SAMPLES + 1] for sightings in (own, other))
    sides, other_sides = long.seen.sides_px[own], short.seen.sides_px[other]
    apart = np.abs(long.seen.centres_px[own] - short.seen.centres_px[other])
    shared = (
        np.minimum((sides + other_sides) / 2 - apart, np.minimum(sides, other_sides))
        .clip(0)
        .prod(1)
    )
    areas = np.sort([sides.prod(1), other_sides.prod(1)], axis=0)
    nested = (shared > NESTED_SHARE * areas[0]) & (areas[0] > NESTED_SIZE * areas[1])
    return bool(nested.mean() > NESTED_SHARE)


def merge(tracks: list[Track], frame_count: int) -> list[Track]:
    tracks = sorted(tracks, key=lambda track: -len(track.frames))
    if not tracks:
        return []
    steady = [t for t in tracks if 2 * len(t.frames) > len(tracks[0].frames)]
    sways = sorted((np.cov(t.seen.centres_px.T) for t in steady), key=np.trace)
    sway_px2 = np.mean(sways[len(sways) // 4 : 3 * len(sways) // 4 + 1], axis=0)
    reach = MAX_MISFIT * np.sqrt(np.trace(sway_px2)) + np.median([t.size_px for t in steady])
    centres = np.array([track.centre_px for track in tracks])
    ears: dict[int, Track] = {}
    for index, around in enumerate(KDTree(centres).query_ball_point(centres, reach)):
        track = tracks[index]
        near = [i for i in around if i in ears]
        unlikeness = _unlikeness([ears[i] for i in near], track) if near else ()
        misfit, host = min(
            (
                (_misfit(ears[i], track, unlike, sway_px2), i)
                for i, unlike in zip(near, unlikeness, strict=True)
                if unlike < MAX_MISFIT**2
            ),
            default=(np.inf, index),
        )
        if misfit < MAX_MISFIT:
            ears[host] = ears[host].joined(track)
        elif not any(_doubles(ears[i], track) for i in near):
            ears[index] = track
    enough = min(MIN_SEEN_SHARE * frame_count, ALWAYS_ENOUGH)
    return [
        ear
        for ear in ears.values()
        if len(ear.frames) >= enough and np.median(ear.seen.scores) >= MIN_EAR_SCORE
    ]
