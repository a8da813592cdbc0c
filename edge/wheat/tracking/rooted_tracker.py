"""The default tracker. Ears do not travel or leave: each sways around a root, and comes back."""

import numpy as np

from edge.core.assignment import best_pairs, nearby_pairs, nearest
from edge.core.images import rescale, sample
from edge.core.polylines import norms
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections
from edge.wheat.tracking.merging import merge
from edge.wheat.tracking.oscillators import POSITION, REST, Oscillators
from edge.wheat.tracking.tracks import NO_EAR

CANDIDATES = 6
JITTER_SHARE = 0.03  # of an ear's size
MIN_SIDE_SPREAD, FIRST_SIDE_SPREAD = 0.02, 0.07  # of the logarithm of a box's side
TAIL = 5.0  # degrees of freedom: boxes jump when ears overlap
MATCH_GAIN = 11.0
LOOK_WEIGHT = 4.0
NEW_EAR_DOUBT = 2.5
ESTABLISHED_HITS = 8
FORGET_NEW_S, FORGET_S = 0.25, 20.0
MAX_GAP_S = 3.0
NEIGHBOURS = 6
NEIGHBOUR_SHARE = 0.7
WIND_LEARNING_RATE = 0.12

_SPOTS = np.stack(np.meshgrid(*[np.linspace(-0.3, 0.3, 4)] * 2), -1).ravel()
# Takes a box's centre and sides to the x and y of sixteen spots in it.
_LOOK_GRID = np.vstack([np.tile(np.eye(2), 16), np.tile(np.eye(2), 16) * _SPOTS])
_EAR = np.dtype(
    [
        ("id", int),
        ("hits", int),
        ("seen_s", float),
        ("log_sides", float, 2),
        ("side_variance", float),
        ("presence", float),
    ]
)


class RootedTracker:
    def __init__(self) -> None:
        self._ears = np.zeros(0, _EAR)
        self._looks = np.zeros((0, 0), np.float32)
        self._motion = Oscillators()
        self._time_s: float | None = None
        self._next_id = 1
        self._wind_px2 = 0.0  # variance of the deflection that the wind holds
        self._spread = np.eye(2)  # how the misses divide between directions

    @staticmethod
    def describe(grey: np.ndarray, found: Detections) -> np.ndarray:
        """Each ear's pattern of light and shade, which clouds do not change."""
        if not len(found):
            return found.looks
        spots = (np.hstack([found.centres_px, found.sides_px]) @ _LOOK_GRID).reshape(-1, 16, 2)
        shades = sample(rescale(grey, 0.5), spots / 2).astype(np.float32)
        shades -= shades.mean(1, keepdims=True)
        return shades / (norms(shades)[:, None] + 10)

    merge = staticmethod(merge)

    def update(self, time_s: float, found: Detections) -> np.ndarray:
        """The id of the ear that each detection shows, or NO_EAR. Time must rise."""
        elapsed_s = 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s = time_s
        ids = np.full(len(found), NO_EAR)
        if elapsed_s > 0:
            self._motion.predict(min(elapsed_s, MAX_GAP_S), self._wind_px2)
        if len(found) and len(self._ears):
            detections, ears = self._associate(found)
            ids[detections] = self._ears["id"][ears]
            if len(ears):
                self._learn(ears, found[detections], time_s, elapsed_s)
        self._forget(time_s)
        new = (ids == NO_EAR) & (found.scores >= MIN_EAR_SCORE)
        if new.any():
            ids[new] = self._admit(found[new], time_s)
        return ids

    def _jitter_px2(self) -> np.ndarray:
        log_width, log_height = self._ears["log_sides"].T
        return JITTER_SHARE**2 * np.exp(log_width + log_height)

    def _associate(self, found: Detections) -> tuple[np.ndarray, np.ndarray]:
        predicted, own, jitter = self._motion.state[:, POSITION], self._ears, self._jitter_px2()
        doubt = self._motion.covariance[:, POSITION, POSITION]
        (xx, xy), (_, yy) = self._spread
        xx, xy, yy = doubt * xx + jitter, doubt * xy, doubt * yy + jitter
        determinant = xx * yy - xy**2
        side_variance = own["side_variance"] * (1 + 1 / own["hits"])
        ear_gains = (
            MATCH_GAIN
            - np.log(side_variance / FIRST_SIDE_SPREAD**2)
            - 0.5 * np.log(determinant / jitter**2)
            - NEW_EAR_DOUBT * (1 - own["presence"])
        )

        detections, ears = nearby_pairs(found.centres_px, predicted, CANDIDATES)

        def gaps(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
            return seen.take(detections, 0) - expected.take(ears, 0)

        side_misses = norms(gaps(np.log(found.sides_px), own["log_sides"]))
        gains = ear_gains[ears] - _surprise(side_misses**2 / side_variance[ears])
        gains += 2 * np.log(np.minimum(found.scores / MIN_EAR_SCORE, 1))[detections]
        if self._looks.shape[1]:
            gains -= LOOK_WEIGHT * (norms(gaps(found.looks, self._looks)) ** 2 - 0.3)
        xx, xy, yy = (np.array([xx, 2 * xy, yy]) / determinant).take(ears, 1)

        def match(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            distances = yy * x**2 - xy * x * y + xx * y**2
            return best_pairs(detections, ears, gains - _surprise(distances))

        misses = gaps(found.centres_px, predicted).T
        pairs = match(*misses)
        if len(pairs) >= NEIGHBOURS:
            # A gust or a shaking pole moves every ear at once.
            shared = np.sort(misses.take(pairs, 1))[:, len(pairs) // 2]
            if shared @ shared > jitter.mean():
                pairs = match(*(misses - shared[:, None]))
        return detections[pairs], ears[pairs]

    def _learn(self, ears: np.ndarray, seen: Detections, time_s: float, elapsed_s: float) -> None:
        """It works on all ears at once, and the hidden ones miss by nothing."""
        motion, own, jitter = self._motion, self._ears, self._jitter_px2()
        visible, sighting = np.zeros(len(own), bool), np.zeros(len(own), int)
        visible[ears], sighting[ears] = True, np.arange(len(ears))

        def misses_of(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
            return (values.take(sighting, 0) - expected) * visible[:, None]

        misses = misses_of(seen.centres_px, motion.state[:, POSITION])
        scaled = misses / np.sqrt(motion.covariance[:, POSITION, POSITION] + jitter)[:, None]
        surprises = norms(scaled) ** 2
        self._adapt_wind(scaled, surprises[ears], float(jitter.mean()))
        noise = np.where(visible, jitter * np.maximum(surprises / 12, 1), np.inf)
        change = motion.correct(misses, noise)
        steady = visible & (own["hits"] >= ESTABLISHED_HITS)
        steady &= own["seen_s"] > time_s - 1.5 * elapsed_s
        motion.learn_frequencies(steady, elapsed_s)

        hidden, guides = np.flatnonzero(~visible & (own["hits"] > 1)), np.flatnonzero(steady)
        if len(guides) >= NEIGHBOURS and len(hidden):
            # Hidden ears feel the same gusts as the ones around them.
            rests = motion.state[:, REST]
            around = guides[nearest(rests.take(hidden, 0), rests.take(guides, 0), NEIGHBOURS)]
            shared = change.take(around.T, 0).sum(0)[:, :REST]
            motion.state[hidden, :REST] += NEIGHBOUR_SHARE / NEIGHBOURS * shared

        own["hits"] += visible
        own["seen_s"][ears] = time_s
        own["presence"] += (visible - own["presence"]) * np.where(visible, 0.08, 0.02)
        rate = np.maximum(1 / own["hits"], 0.02) * visible
        side_misses = misses_of(np.log(seen.sides_px), own["log_sides"])
        own["log_sides"] += rate[:, None] * side_misses
        variance = own["side_variance"]
        squared = np.minimum(norms(side_misses) ** 2 / 2, 6 * variance) + MIN_SIDE_SPREAD**2
        variance += np.minimum(rate, 0.05) * (squared - variance)
        if self._looks.shape[1]:
            self._looks += rate.astype(np.float32)[:, None] * misses_of(seen.looks, self._looks)

    def _adapt_wind(self, scaled_misses: np.ndarray, surprises: np.ndarray, jitter: float) -> None:
        excess = float(np.minimum(surprises, 9).mean()) / 2
        wind_px2 = self._wind_px2 * (excess + 0.05) ** WIND_LEARNING_RATE
        self._wind_px2 = min(max(wind_px2, jitter), 3000 * jitter)
        spread = scaled_misses.T @ scaled_misses + 0.1 * np.eye(2)
        self._spread += 0.03 * (2 * spread / np.trace(spread) - self._spread)

    def _forget(self, time_s: float) -> None:
        hits = self._ears["hits"]
        patience = np.where(hits < ESTABLISHED_HITS, FORGET_NEW_S, np.minimum(hits * 0.1, FORGET_S))
        kept = time_s - self._ears["seen_s"] <= patience
        if not kept.all():
            self._ears, self._looks = self._ears.compress(kept), self._looks.compress(kept, 0)
            self._motion.keep(kept)

    def _admit(self, found: Detections, time_s: float) -> np.ndarray:
        new = np.zeros(len(found), _EAR)
        new["id"] = self._next_id + np.arange(len(found))
        new["hits"], new["seen_s"], new["log_sides"] = 1, time_s, np.log(found.sides_px)
        new["side_variance"] = FIRST_SIDE_SPREAD**2
        self._next_id += len(found)
        if len(self._ears):
            state = self._motion.state
            usual = state.mean(0)
            usual[[POSITION, REST]] -= usual[REST].copy()
            self._looks = np.concatenate([self._looks, found.looks])
        else:
            usual, self._looks = np.zeros((4, 2)), found.looks.copy()
            self._wind_px2 = float(np.median(found.sizes_px) / 4) ** 2
        self._ears = np.concatenate([self._ears, new], dtype=_EAR)
        self._motion.add(
            found.centres_px, usual, self._wind_px2, (JITTER_SHARE * found.sizes_px) ** 2
        )
        return new["id"]


def _surprise(squared_distance: np.ndarray) -> np.ndarray:
    """The negative log-likelihood of a two-dimensional Student's t, less its constant."""
    return (TAIL + 2) / 2 * np.log1p(squared_distance / TAIL)
