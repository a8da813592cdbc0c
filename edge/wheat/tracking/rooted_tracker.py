"""The default tracker. Ears do not travel or leave: each sways around a root, and comes back."""

import numpy as np

from edge.core.assignment import best_pairs, nearby_pairs, nearest
from edge.core.images import rescale, sample
from edge.core.polylines import norms
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections
from edge.wheat.tracking.merging import merge
from edge.wheat.tracking.oscillators import POSITION, REST, VELOCITY, Oscillators
from edge.wheat.tracking.tracks import (
    JITTER_SHARE,
    NEIGHBOURS,
    NO_EAR,
    SIDE_LOG_SPREAD,
    Carried,
    uncut,
)

TAIL_DEGREES = 5.0  # of freedom in Student's t, because boxes jump when ears overlap
MATCH_NATS = 10.5  # a box that is less likely than this, by place and pattern, is another ear
PATTERN_NATS = 4.0  # for each unit of squared difference: unrelated patterns differ by two
CARRIED_NATS = 6.0  # for a box that lies where an ear's own texture has led
SAME_PATTERN = 0.4  # the squared difference between two sightings of one ear
MEMORY_SIGHTINGS = 30  # sizes, patterns and the wind's direction follow the last second or two
SETTLED_SIGHTINGS = 8  # before which a new ear's speed is mostly a guess
PATIENCE_S = 0.15  # for each sighting, so that a false box is soon forgotten and an ear is not
FORGET_S = 20.0  # no gust holds an ear out of sight for longer
WIND_LEARNING_RATE = 0.12  # a frame: a squall is recognised within a swing
SHARED_GUST_SHARE = 0.7  # of its neighbours' push, which a hidden ear is taken to feel

_SPOTS = np.stack(np.meshgrid(*[np.linspace(-0.3, 0.3, 4)] * 2), -1).ravel()
# Takes a box's centre and sides to the x and y of sixteen spots in it.
_PATTERN_GRID = np.vstack([np.tile(np.eye(2), 16), np.tile(np.eye(2), 16) * _SPOTS])
_EAR = np.dtype([("id", int), ("sightings", int), ("seen_s", float), ("log_sides", float, 2)])


class RootedTracker:
    def __init__(self, min_score: float = MIN_EAR_SCORE) -> None:
        """Only a box with `min_score` starts a track. Any can continue one."""
        self._min_score = min_score
        self._ears = np.zeros(0, _EAR)
        self._patterns = np.zeros((0, 0), np.float32)
        self._motion = Oscillators()
        self._time_s, self._next_id = -np.inf, 1
        self._wind_px2 = 0.0  # variance of the deflection that the wind holds
        self._shake_px2 = 0.0  # half the variance of the miss that all ears share
        self._side_variance = SIDE_LOG_SPREAD**2  # more where ears tilt as they swing
        self._spread = np.eye(2)  # how the misses divide between directions

    @staticmethod
    def describe(grey: np.ndarray, found: Detections) -> np.ndarray:
        """Each ear's pattern of light and shade, which clouds do not change."""
        if not len(found):
            return found.patterns
        spots = (np.hstack([found.centres_px, found.sides_px]) @ _PATTERN_GRID).reshape(-1, 16, 2)
        shades = sample(rescale(grey, 0.5), spots / 2).astype(np.float32)
        shades -= shades.mean(1, keepdims=True)
        return shades / (norms(shades)[:, None] + 10)  # a blank box keeps a faint pattern

    merge = staticmethod(merge)

    def update(
        self,
        time_s: float,
        found: Detections,
        size_px: tuple[int, int] | None = None,
        carried: Carried | None = None,
    ) -> np.ndarray:
        """The id of the ear that each detection shows, or NO_EAR. Time must rise."""
        self._forget()
        elapsed_s, ids = self._advance(time_s), np.full(len(found), NO_EAR)
        if len(found) and len(self._ears):
            detections, ears, centres, sides = self._associate(found, size_px, carried)
            ids[detections] = self._ears["id"][ears]
            self._correct(ears, centres, elapsed_s)
            self._learn_appearance(ears, sides, found.patterns.take(detections, 0))
        new = (ids == NO_EAR) & (found.scores >= self._min_score)
        if new.any():
            ids[new] = self._admit(found[new])
        return ids

    def carry(self, time_s: float, ids: np.ndarray, centres_px: np.ndarray) -> None:
        """Ears of the frame before that have no detection now, followed by their texture."""
        self._correct(self._ears["id"].searchsorted(ids), centres_px, self._advance(time_s))

    def expected_steps(self, time_s: float, ids: np.ndarray) -> np.ndarray:
        """How far ears of the last frame will have moved by then."""
        speeds = self._motion.state[self._ears["id"].searchsorted(ids), VELOCITY]
        return speeds * (time_s - self._time_s)

    def sizes_a_second(self) -> float:
        """How fast the ears are swaying: the speed that a swing reaches, over their size."""
        sizes = np.sqrt(self._jitter_px2()) / JITTER_SHARE
        return float(self._motion.swing_speeds().sum() / max(sizes.sum(), 1))

    def _advance(self, time_s: float) -> float:
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        self._motion.predict(min(elapsed_s, FORGET_S), self._wind_px2)
        return elapsed_s

    def _jitter_px2(self) -> np.ndarray:
        log_width, log_height = self._ears["log_sides"].T
        return JITTER_SHARE**2 * np.exp(log_width + log_height)

    def _associate(
        self, found: Detections, size_px: tuple[int, int] | None, carried: Carried | None
    ) -> tuple[np.ndarray, ...]:
        """Matched detections and ears, with the centres and sides of their whole boxes."""
        predicted, jitter = self._motion.state[:, POSITION], self._jitter_px2()
        detections, ears = nearby_pairs(found.centres_px, predicted, NEIGHBOURS)
        centres, sides = found.centres_px.take(detections, 0), found.sides_px.take(detections, 0)
        log_sides = self._ears["log_sides"].take(ears, 0)
        if size_px:
            centres, sides = uncut(centres, sides, np.exp(log_sides), np.array(size_px))

        doubt = self._motion.covariance[:, POSITION, POSITION]
        (xx, xy), (_, yy) = self._spread
        xx, xy, yy = doubt * xx + jitter, doubt * xy, doubt * yy + jitter
        determinant = xx * yy - xy**2
        side_variance = self._side_variance * (1 + 1 / self._ears["sightings"])
        # The vaguer an ear's prediction, the less a box that agrees with it shows.
        vagueness = np.log(np.sqrt(determinant) / jitter * side_variance / self._side_variance)
        xx, xy, yy = (np.array([xx, 2 * xy, yy]) / determinant).take(ears, 1)
        misses = (centres - predicted.take(ears, 0)).T
        gains = MATCH_NATS - vagueness[ears]
        gains -= _surprise(norms(np.log(sides) - log_sides) ** 2 / side_variance[ears])
        if self._patterns.shape[1]:
            unlike = found.patterns.take(detections, 0) - self._patterns.take(ears, 0)
            gains -= PATTERN_NATS * (norms(unlike) ** 2 - SAME_PATTERN)

        if carried:
            places = np.full_like(predicted, np.inf)
            places[self._ears["id"].searchsorted(carried[0])] = carried[1]
            apart = (centres - places.take(ears, 0)) / sides
            gains += CARRIED_NATS * np.exp(-8 * norms(apart) ** 2)

        def match(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            distances = yy * x**2 - xy * x * y + xx * y**2
            return best_pairs(detections, ears, gains - _surprise(distances))

        pairs = match(*misses)
        if len(pairs) >= NEIGHBOURS:
            # A shaking pole moves every ear at once.
            shared = np.sort(misses.take(pairs, 1))[:, len(pairs) // 2]
            self._shake_px2 += (shared @ shared / 4 - self._shake_px2) / MEMORY_SIGHTINGS
            if shared @ shared > jitter.mean():
                pairs = match(*(misses - shared[:, None]))
        return detections[pairs], ears[pairs], centres[pairs], sides[pairs]

    def _correct(self, ears: np.ndarray, centres_px: np.ndarray, elapsed_s: float) -> None:
        """Move the ears that were seen toward their sightings, and the hidden ones with them."""
        if not len(ears):
            return
        motion, jitter = self._motion, self._jitter_px2()
        misses, noise = np.zeros((len(jitter), 2)), np.full(len(jitter), np.inf)
        misses[ears] = centres_px - motion.state[:, POSITION].take(ears, 0)
        noise[ears] = jitter[ears] + self._shake_px2
        scaled = misses / np.sqrt(motion.covariance[:, POSITION, POSITION] + noise)[:, None]
        if elapsed_s:
            self._adapt_wind(scaled.take(ears, 0), float(jitter.mean()))
        change = motion.correct(misses, noise)

        # An ear that has just appeared or come back is corrected by more than a gust.
        visible, sightings = np.isfinite(noise), self._ears["sightings"]
        steady = (
            visible
            & (sightings >= SETTLED_SIGHTINGS)
            & (self._ears["seen_s"] > self._time_s - 1.5 * elapsed_s)
        )
        self._ears["seen_s"][ears] = self._time_s
        motion.learn_frequencies(steady, elapsed_s)
        hidden, guides = np.flatnonzero(~visible & (sightings > 1)), np.flatnonzero(steady)
        if len(guides) >= NEIGHBOURS and len(hidden):
            rests = motion.state[:, REST]
            around = guides[nearest(rests.take(hidden, 0), rests.take(guides, 0), NEIGHBOURS)]
            shared = change.take(around.T, 0).sum(0)[:, :REST]
            motion.state[hidden, :REST] += SHARED_GUST_SHARE / NEIGHBOURS * shared

    def _adapt_wind(self, scaled_misses: np.ndarray, jitter_px2: float) -> None:
        """Misses in standard deviations have a mean square of 2 when the wind is judged right."""
        excess = float(np.minimum(norms(scaled_misses) ** 2, 3**2).mean()) / 2
        wind_px2 = self._wind_px2 * max(excess, 0.05) ** WIND_LEARNING_RATE
        # From the detector's own jitter up to a deflection of two ears' sizes.
        self._wind_px2 = min(max(wind_px2, jitter_px2), jitter_px2 * (2 / JITTER_SHARE) ** 2)
        spread = scaled_misses.T @ scaled_misses + 0.1 * np.eye(2)
        self._spread += (2 * spread / np.trace(spread) - self._spread) / MEMORY_SIGHTINGS

    def _learn_appearance(self, ears: np.ndarray, sides: np.ndarray, patterns: np.ndarray) -> None:
        if len(ears):
            misses = norms(np.log(sides) - self._ears["log_sides"].take(ears, 0))
            # The median of a squared distance in two dimensions is ln 4 variances.
            variance = max(np.sort(misses)[len(ears) // 2] ** 2 / np.log(4), SIDE_LOG_SPREAD**2)
            self._side_variance += (variance - self._side_variance) / MEMORY_SIGHTINGS
        self._ears["sightings"][ears] += 1
        rate = 1 / np.minimum(self._ears["sightings"][ears, None], MEMORY_SIGHTINGS)
        for known, seen in ((self._ears["log_sides"], np.log(sides)), (self._patterns, patterns)):
            before = known.take(ears, 0)
            known[ears] = before + rate * (seen - before)

    def _forget(self) -> None:
        patience_s = np.minimum(self._ears["sightings"] * PATIENCE_S, FORGET_S)
        kept = self._time_s - self._ears["seen_s"] <= patience_s
        if not kept.all():
            self._ears, self._patterns = self._ears.compress(kept), self._patterns.compress(kept, 0)
            self._motion.keep(kept)

    def _admit(self, found: Detections) -> np.ndarray:
        new = np.zeros(len(found), _EAR)
        new["id"] = self._next_id + np.arange(len(found))
        new["sightings"], new["seen_s"], new["log_sides"] = 1, self._time_s, np.log(found.sides_px)
        self._next_id += len(found)
        if len(self._ears):
            self._patterns = np.concatenate([self._patterns, found.patterns])
        else:
            self._patterns = found.patterns.copy()
            self._wind_px2 = float(np.median(found.sizes_px) / 4) ** 2  # until misses say more
        self._ears = np.concatenate([self._ears, new], dtype=_EAR)
        self._motion.add(found.centres_px, self._wind_px2, (JITTER_SHARE * found.sizes_px) ** 2)
        return new["id"]


def _surprise(squared_distance: np.ndarray) -> np.ndarray:
    """The negative log-likelihood of a two-dimensional Student's t, less its constant."""
    return (TAIL_DEGREES + 2) / 2 * np.log1p(squared_distance / TAIL_DEGREES)
