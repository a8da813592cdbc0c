"""Frames in, ears and windows of tracked ears out."""

from dataclasses import replace

from edge.capture.frame import Frame
from edge.choices import TrackerName
from edge.images import rescale
from edge.inference.networks import STEREO, WHEAT
from edge.inference.runner import Runner, RunnerSettings, open_runner
from edge.wheat.canopy import CanopyFlow
from edge.wheat.depth import EarDepth
from edge.wheat.detections import MIN_EAR_SCORE, MIN_PHOTO_SCORE, Detections
from edge.wheat.detector import detect, is_close_up, working_scale
from edge.wheat.texture import TextureSteps
from edge.wheat.trackers import TRACKERS
from edge.wheat.window import Window

# Doubtful detections keep a known ear's track going, and never start one.
MIN_TRACKING_SCORE = 0.15
RESCALE_WHEN_EMPTY_S = 2.0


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
        self._depth = None
        scale = working_scale(self._runner, frame.left)
        found = detect(
            self._runner,
            rescale(frame.left, scale),
            min_score,
            is_close_up(frame.left, scale),
            twice=True,
        )
        return self._located(frame, found.scaled(1 / scale))

    def follow(self, frame: Frame, min_score: float = MIN_TRACKING_SCORE) -> None:
        """Add the next frame of a sequence to the window."""
        time_s, window = frame.time_s, self.window
        assert time_s is not None
        if not self._scale or time_s - self._ears_seen_s > RESCALE_WHEN_EMPTY_S:
            self._scale, self._ears_seen_s = working_scale(self._runner, frame.left), time_s
        scaled = rescale(frame.left, self._scale)
        found = detect(self._runner, scaled, min_score, is_close_up(frame.left, self._scale))
        if len(found) and found.scores[0] >= MIN_EAR_SCORE:
            self._ears_seen_s = time_s
        found = replace(found, looks=self._tracker.describe(scaled, found)).scaled(1 / self._scale)
        found = self._located(frame, found)

        if not window.times_s:
            window.started, window.size = frame.captured, frame.left.shape[1::-1]
            window.rig, window.up = frame.rig, frame.up
            if self._depth:
                window.surface = self._depth.surface_px, self._depth.surface_mm
        ids = self._tracker.update(time_s, found)
        steps = self._texture.measure(scaled, ids, found.centres_px * self._scale) / self._scale
        window.add(time_s, replace(found, steps_px=steps), ids)
        window.flow.append(self._flow.step(frame.left))

    def _located(self, frame: Frame, found: Detections) -> Detections:
        if frame.rig is None or frame.right is None:
            return found
        self._stereo = self._stereo or open_runner(STEREO, self._settings)
        self._depth = self._depth or EarDepth(self._stereo, frame.rig)
        points = self._depth.locate(frame.left, frame.right, frame.time_s or 0.0, found.centres_px)
        return replace(found, points_mm=points)

    def close(self) -> None:
        self._runner.close()
        if self._stereo:
            self._stereo.close()
