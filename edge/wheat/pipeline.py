"""Frames in, ears and windows of tracked ears out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from calibration.patches import grey
from edge.capture.frame import Frame
from edge.core import timing
from edge.core.choices import RunnerSettings, TrackerName
from edge.core.images import rescale
from edge.inference.backends import open_runner
from edge.inference.networks import STEREO, WHEAT
from edge.inference.runner import Runner
from edge.wheat.depth.ear_depth import EarDepth
from edge.wheat.detecting.detections import MIN_EAR_SCORE, MIN_PHOTO_SCORE, Detections
from edge.wheat.detecting.detector import find_ears, is_close_up, start_detecting, working_scale
from edge.wheat.sway.flow import CanopyFlow
from edge.wheat.tracking.texture import TextureSteps
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.tracks import NO_EAR
from edge.wheat.tracking.window import Window

# Doubtful detections keep a known ear's track going, and never start one.
MIN_TRACKING_SCORE = 0.15
RESCALE_WHEN_EMPTY_S = 2.0


@dataclass(frozen=True)
class Glimpse:
    """A frame that the network is looking at."""

    frame: Frame
    scale: float
    grey: np.ndarray  # at that scale
    ears: Callable[[], Detections]


class WheatPipeline:
    def __init__(self, settings: RunnerSettings, tracker: TrackerName = TrackerName.rooted) -> None:
        self._settings, self._tracker_name = settings, tracker
        self._runner = open_runner(WHEAT, settings)
        self._stereo: Runner | None = None
        self.backend = self._runner.backend
        self.restart()

    def restart(self) -> None:
        """Forget the scene: the next frame does not follow from the last."""
        self._tracker, self._flow = TRACKERS[self._tracker_name](), CanopyFlow()
        self._texture = TextureSteps()
        self._depth: EarDepth | None = None
        self._scale, self._ears_seen_s = 0.0, 0.0
        self.window = Window()

    def take_window(self) -> Window:
        window, self.window = self.window, Window()
        return window

    def find_ears(self, frame: Frame, min_score: float = MIN_PHOTO_SCORE) -> Detections:
        """In a photo that stands alone."""
        found = find_ears(self._runner, frame.left, min_score)
        self._depth = None
        return self._located(frame, found, np.full(len(found), NO_EAR))

    @timing.stage(timing.RESIZING)
    def look(self, frame: Frame, min_score: float = MIN_TRACKING_SCORE) -> Glimpse:
        """Start the network on a frame of a sequence. The one before may be followed meanwhile."""
        assert frame.time_s is not None
        if not self._scale or frame.time_s - self._ears_seen_s > RESCALE_WHEN_EMPTY_S:
            self._scale, self._ears_seen_s = working_scale(self._runner, frame.left), frame.time_s
        scaled, close_up = rescale(frame.left, self._scale), is_close_up(frame.left, self._scale)
        ears = start_detecting(self._runner, scaled, min_score, close_up)
        return Glimpse(frame, self._scale, grey(scaled), ears)

    @timing.stage("tracking")
    def follow(self, glimpse: Glimpse) -> None:
        """Add the next frame of the sequence to the window."""
        frame, scale, found, window = glimpse.frame, glimpse.scale, glimpse.ears(), self.window
        assert frame.time_s is not None
        if len(found) and found.scores[0] >= MIN_EAR_SCORE:
            self._ears_seen_s = frame.time_s
        found = replace(found, looks=self._tracker.describe(glimpse.grey, found)).scaled(1 / scale)
        ids = self._tracker.update(frame.time_s, found)
        steps = self._texture.measure(glimpse.grey, ids, found.centres_px * scale) / scale
        found = self._located(frame, replace(found, steps_px=steps), ids)

        if not window.times_s:
            window.started, window.size = frame.captured, frame.left.shape[1::-1]
            window.rig, window.up = frame.rig, frame.up
            if self._depth:
                window.surface = self._depth.surface_px, self._depth.surface_mm
        window.add(frame.time_s, found, ids)
        window.flow.append(self._flow.step(glimpse.grey))

    def _located(self, frame: Frame, found: Detections, ids: np.ndarray) -> Detections:
        if frame.rig is None or frame.right is None:
            return found
        self._stereo = self._stereo or open_runner(STEREO, self._settings)
        self._depth = self._depth or EarDepth(self._stereo, frame.rig)
        points = self._depth.locate(frame.eyes(), frame.time_s or 0.0, found.centres_px, ids)
        return replace(found, points_mm=points)

    def close(self) -> None:
        self._runner.close()
        if self._stereo:
            self._stereo.close()
