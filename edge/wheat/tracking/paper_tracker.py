"""The five-cue tracker of Gibbs et al. 2019, with its merge pass, for comparison.

The weights and thresholds are the paper's. How each cue becomes a similarity from 0 to 1 is ours:
distance falls linearly to 0 at the gate, histograms give their correlation, areas their ratio,
and direction is (1 + cosine) / 2 against the track's last step. All ears share one label.
"""

import numpy as np

from edge.core.assignment import best_pairs, nearby_pairs
from edge.core.polylines import unit
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections
from edge.wheat.tracking.tracks import NO_EAR, Track

DISTANCE, HISTOGRAM, AREA, DIRECTION, LABEL = 0.3, 0.2, 0.1, 0.1, 0.3
MIN_SIMILARITY = 0.8
GATE_PX = 100.0
HISTOGRAM_BINS = 32
CANDIDATES = 16  # nearest tracks that a box is compared with, to bound the time
FORGET_S = 60.0  # the paper never forgets, which a whole day's run cannot afford


def _similarity(last: Detections, headings: np.ndarray, found: Detections) -> np.ndarray:
    steps = found.centres_px - last.centres_px
    distances = np.linalg.norm(steps, axis=1)
    areas = last.sides_px.prod(1) / found.sides_px.prod(1)
    correlation = (
        (last.patterns * found.patterns).sum(1).clip(0) if found.patterns.shape[1] else 1.0
    )
    total = (
        DISTANCE * (1 - distances / GATE_PX)
        + HISTOGRAM * correlation
        + AREA * np.minimum(areas, 1 / areas)
        + DIRECTION * (1 + (unit(steps) * headings).sum(1)) / 2
        + LABEL
    )
    return np.where(distances <= GATE_PX, total, 0)


class PaperTracker:
    def __init__(self, min_score: float = MIN_EAR_SCORE) -> None:
        self._min_score = min_score
        self._last = Detections.none()
        self._ids, self._headings, self._seen_s = np.zeros(0, int), np.zeros((0, 2)), np.zeros(0)
        self._next_id = 1

    @staticmethod
    def describe(grey: np.ndarray, found: Detections) -> np.ndarray:
        """Histograms scaled so that their dot product is their correlation."""
        bins = grey // (256 // HISTOGRAM_BINS)
        boxes = (bins[y : y + h, x : x + w].ravel() for x, y, w, h in found.boxes.astype(int))
        counts = np.array([np.bincount(box, minlength=HISTOGRAM_BINS) for box in boxes], np.float32)
        counts = counts.reshape(-1, HISTOGRAM_BINS)
        return unit(counts - counts.mean(1, keepdims=True))

    def update(self, time_s: float, found: Detections, *_: object) -> np.ndarray:
        sure = found.scores >= self._min_score
        ears = found[sure]
        ear_ids, headings = np.full(len(ears), NO_EAR), np.zeros((len(ears), 2))
        waiting = time_s - self._seen_s < FORGET_S
        if len(ears) and len(self._last):
            rows, tracks = nearby_pairs(ears.centres_px, self._last.centres_px, CANDIDATES)
            similarity = _similarity(self._last[tracks], self._headings[tracks], ears[rows])
            pairs = best_pairs(rows, tracks, similarity - MIN_SIMILARITY)
            rows, tracks = rows[pairs], tracks[pairs]
            ear_ids[rows], waiting[tracks] = self._ids[tracks], False
            headings[rows] = unit(ears.centres_px[rows] - self._last.centres_px[tracks])
        new = np.flatnonzero(ear_ids == NO_EAR)
        ear_ids[new] = self._next_id + np.arange(len(new))
        self._next_id += len(new)

        self._last = Detections.concatenate([self._last[waiting], ears])
        self._ids = np.concatenate([self._ids[waiting], ear_ids])
        self._headings = np.concatenate([self._headings[waiting], headings])
        self._seen_s = np.concatenate([self._seen_s[waiting], np.full(len(ears), time_s)])
        ids = np.full(len(found), NO_EAR)
        ids[sure] = ear_ids
        return ids

    def expected_steps(self, time_s: float, ids: np.ndarray) -> np.ndarray:
        return np.zeros((len(ids), 2))

    @staticmethod
    def merge(tracks: list[Track], frame_count: int, min_score: float) -> list[Track]:
        """Tracks shorter than the mean join longer ones, the last to end first."""
        mean = sum(len(track.frames) for track in tracks) / max(len(tracks), 1)
        long = [track for track in tracks if len(track.frames) >= mean]
        occupied = np.zeros((len(long), frame_count), bool)
        for row, track in zip(occupied, long, strict=True):
            row[track.frames] = True
        alone, shorts = [], [track for track in tracks if len(track.frames) < mean]
        for short in sorted(shorts, key=lambda track: -track.frames[-1]):
            free = np.flatnonzero(~occupied[:, short.frames].any(1))
            nearest = [
                long[i].seen[np.abs(long[i].frames - short.frames[0]).argmin(keepdims=True)]
                for i in free
            ]
            ends = Detections.concatenate([short.seen[:0], *nearest])
            similarity = _similarity(ends, np.zeros(2), short.seen[:1])
            if similarity.max(initial=0) > MIN_SIMILARITY:
                host = free[similarity.argmax()]
                long[host], occupied[host, short.frames] = long[host].joined(short), True
            else:
                alone.append(short)
        return long + alone
