from dataclasses import dataclass

import numpy as np
import pytest

from edge.core.choices import TrackerName
from edge.core.site import Site
from edge.core.traits import number
from edge.wheat.analysis import analyse
from edge.wheat.detecting.detections import Detections
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import TrackedFrame, Window
from tests.edge.wheat.stems import blown_stems


@dataclass
class Field:
    """Simulated ears, and a detector that jitters, misses them for a while, and sees ghosts."""

    rng: np.random.Generator
    centres: np.ndarray
    frequencies: np.ndarray
    sides: np.ndarray

    def window(self, tracker=TrackerName.rooted, frames=None):
        rng, count = self.rng, len(self.sides)
        following, window, hidden = TRACKERS[tracker](), [], np.zeros(count, bool)
        for frame in range(len(self.centres)) if frames is None else frames:
            hidden = np.where(hidden, rng.random(count) > 0.1, rng.random(count) < 0.008)
            sides = np.r_[self.sides[~hidden], rng.uniform(30, 70, (1, 2))] * np.exp(
                rng.normal(0, 0.05, ((~hidden).sum() + 1, 2))
            )
            centres = np.r_[self.centres[frame, ~hidden], rng.uniform(0, 700, (1, 2))] + rng.normal(
                0, 1.4, sides.shape
            )
            found = Detections.from_boxes(
                np.c_[centres - sides / 2, sides], np.r_[rng.uniform(0.5, 0.9, len(sides) - 1), 0.4]
            )
            ids = following.update(frame / 30, found)
            window.append(TrackedFrame(frame + 1, frame / 30, found, ids))
        return Window(tuple(window))

    def measure(self, tracker=TrackerName.rooted, frames=None, wind=None):
        return analyse(self.window(tracker, frames), tracker, Site(), wind)[0]

    def compare(self, result):
        """For each true ear: how often its best track is on it, and its frequency's error."""
        true = self.centres[np.round(result.times_s * 30).astype(int)]
        found = np.array([ear.trajectory.picture_px for ear in result.ears])
        on = (np.linalg.norm(found[:, :, None] - true, axis=-1) < 12).mean(1)
        measured = np.array(
            [number(result.ears[best].traits["frequency_hz"]) for best in on.argmax(0)], float
        )
        return on.max(0), np.abs(measured / self.frequencies - 1)


@pytest.fixture(scope="session")
def field():
    def make(amplitude_px, seed=0, seconds=20, ears=40):
        rng = np.random.default_rng([1, seed])
        stems, (cos, sin) = blown_stems(seed, ears, seconds), (np.cos(-0.5), np.sin(-0.5))
        centres = 700 * stems.places + amplitude_px * stems.offsets @ [[cos, sin], [-sin, cos]]
        sides = np.exp(rng.normal(np.log(50), 0.3, (ears, 2)))
        return Field(rng, centres, stems.frequencies_hz, sides)

    return make
