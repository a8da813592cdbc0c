"""The default tracker. Ears do not travel or leave: each sways around a root, and comes back."""

import cv2
import numpy as np

from edge.images import sample
from edge.wheat.assignment import best_pairs, nearby_pairs
from edge.wheat.detections import MIN_EAR_SCORE, Detections
from edge.wheat.merging import merge
from edge.wheat.oscillators import POSITION, REST, Oscillators
from edge.wheat.tracks import NO_EAR

CANDIDATES = 8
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

_LOOK_GRID = np.stack(np.meshgrid(*[np.linspace(-0.3, 0.3, 4)] * 2), -1).reshape(-1, 2)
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
    def describe(image: np.ndarray, found: Detections) -> np.ndarray:
        """Each ear's pattern of light and shade, which clouds do not change."""
        if not len(found):
            return found.looks
        spots = found.centres_px[:, None] + found.sides_px[:, None] * _LOOK_GRID
        shades = sample(cv2.pyrDown(cv2.extractChannel(image, 1)), spots / 2).astype(np.float32)
        shades -= shades.mean(1, keepdims=True)
        return shades / (np.linalg.norm(shades, axis=1, keepdims=True) + 10)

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

    def _jitter_px2(self, ears: np.ndarray) -> np.ndarray:
        return JITTER_SHARE**2 * np.exp(self._ears["log_sides"][ears].sum(1))

    def _associate(self, found: Detections) -> tuple[np.ndarray, np.ndarray]:
        predicted, own = self._motion.state[:, POSITION], self._ears
        detections, ears = nearby_pairs(found.centres_px, predicted, CANDIDATES, np.inf)
        jitter, doubt = self._jitter_px2(ears), self._motion.covariance[ears, POSITION, POSITION]
        (xx, xy), (_, yy) = self._spread
        xx, xy, yy = doubt * xx + jitter, doubt * xy, doubt * yy + jitter
        determinant = xx * yy - xy**2

        hits = own["hits"][ears]
        side_variance = own["side_variance"][ears] * (1 + 1 / hits)
        side_misses = np.log(found.sides_px)[detections] - own["log_sides"][ears]
        gains = (
            MATCH_GAIN
            - _surprise((side_misses**2).sum(1) / side_variance)
            - np.log(side_variance / FIRST_SIDE_SPREAD**2)
            - 0.5 * np.log(determinant / jitter**2)
            - NEW_EAR_DOUBT * (1 - own["presence"][ears])
            + 2 * np.log(np.minimum(found.scores[detections] / MIN_EAR_SCORE, 1))
        )
        if self._looks.shape[1]:
            gains -= LOOK_WEIGHT * (
                ((found.looks[detections] - self._looks[ears]) ** 2).sum(1) - 0.3
            )

        def match(misses: np.ndarray) -> np.ndarray:
            x, y = misses.T
            distances = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant
            return best_pairs(detections, ears, gains - _surprise(distances))

        misses = found.centres_px[detections] - predicted[ears]
        pairs = match(misses)
        if len(pairs) >= NEIGHBOURS:
            # A gust or a shaking pole moves every ear at once.
            shared = np.median(misses[pairs], axis=0)
            if shared @ shared > jitter.mean():
                pairs = match(misses - shared)
        return detections[pairs], ears[pairs]

    def _learn(self, ears: np.ndarray, seen: Detections, time_s: float, elapsed_s: float) -> None:
        motion, own = self._motion, self._ears
        misses, jitter = seen.centres_px - motion.state[ears, POSITION], self._jitter_px2(ears)
        expected = motion.covariance[ears, POSITION, POSITION] + jitter
        surprises = (misses**2).sum(1) / expected
        self._adapt_wind(misses / np.sqrt(expected)[:, None], surprises, jitter)
        change = motion.correct(ears, misses, jitter * np.maximum(surprises / 12, 1))
        steady = (own["hits"][ears] >= ESTABLISHED_HITS) & (
            own["seen_s"][ears] > time_s - 1.5 * elapsed_s
        )
        motion.learn_frequencies(ears[steady], elapsed_s)

        hidden = np.ones(len(own), bool)
        hidden[ears] = False
        if steady.sum() >= NEIGHBOURS and hidden.any():
            # Hidden ears feel the same gusts as the ones around them.
            rests = motion.state[:, REST]
            _, around = nearby_pairs(rests[hidden], rests[ears[steady]], NEIGHBOURS, np.inf)
            shared = change[steady][around.reshape(-1, NEIGHBOURS), :REST].mean(1)
            motion.state[hidden, :REST] += NEIGHBOUR_SHARE * shared

        own["hits"][ears] += 1
        own["seen_s"][ears] = time_s
        own["presence"] += (~hidden - own["presence"]) * np.where(hidden, 0.02, 0.08)
        rate = np.maximum(1 / own["hits"][ears], 0.02)
        side_misses = np.log(seen.sides_px) - own["log_sides"][ears]
        own["log_sides"][ears] += rate[:, None] * side_misses
        variance = own["side_variance"][ears]
        squared = np.minimum((side_misses**2).mean(1), 6 * variance) + MIN_SIDE_SPREAD**2
        own["side_variance"][ears] += np.minimum(rate, 0.05) * (squared - variance)
        self._looks[ears] += rate[:, None] * (seen.looks - self._looks[ears])

    def _adapt_wind(
        self, scaled_misses: np.ndarray, surprises: np.ndarray, jitter: np.ndarray
    ) -> None:
        excess = np.minimum(surprises, 9).mean() / 2
        self._wind_px2 = float(
            np.clip(
                self._wind_px2 * (excess + 0.05) ** WIND_LEARNING_RATE,
                jitter.mean(),
                3000 * jitter.mean(),
            )
        )
        spread = scaled_misses.T @ scaled_misses + 0.1 * np.eye(2)
        self._spread += 0.03 * (2 * spread / np.trace(spread) - self._spread)

    def _forget(self, time_s: float) -> None:
        hits = self._ears["hits"]
        patience = np.where(hits < ESTABLISHED_HITS, FORGET_NEW_S, np.minimum(hits * 0.1, FORGET_S))
        kept = time_s - self._ears["seen_s"] <= patience
        if not kept.all():
            self._ears, self._looks = self._ears[kept], self._looks[kept]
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
        self._ears = np.concatenate([self._ears, new])
        self._motion.add(
            found.centres_px, usual, self._wind_px2, (JITTER_SHARE * found.sizes_px) ** 2
        )
        return new["id"]


def _surprise(squared_distance: np.ndarray) -> np.ndarray:
    """The negative log-likelihood of a two-dimensional Student's t, less its constant."""
    return (TAIL + 2) / 2 * np.log1p(squared_distance / TAIL)
