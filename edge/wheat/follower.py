"""The ears of one frame: found, given their ids, and placed in millimetres."""

from collections.abc import Callable
from dataclasses import replace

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
from edge.wheat.detecting.detector import start_detecting
from edge.wheat.detecting.photos import find_ears
from edge.wheat.detecting.scale import VideoScale
from edge.wheat.sway.flow import CanopyFlow
from edge.wheat.tracking.rooted_tracker import RootedTracker
from edge.wheat.tracking.texture import EarTexture
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.tracks import NO_EAR, earlier_places
from edge.wheat.tracking.window import TrackedFrame

# Doubtful detections keep a known ear's track going, and never start one.
MIN_TRACKING_SCORE = 0.15
DETECT_EVERY_S = (0.06, 0.16)  # from every other frame of 30 to every fifth
FADE_SHARE = 0.8  # of a missed ear's score that is kept: texture alone drifts within a second
CARRY_SHARE = 0.5  # of their size: ears that have moved further have begun to hide each other


def _missed(carried: Detections, found: Detections, matched: np.ndarray) -> np.ndarray:
    """Which carried ears have no box. One inside another's box may have caught on that ear."""
    missed = carried.scores >= MIN_TRACKING_SCORE
    missed[matched] = False
    apart = np.abs(carried.centres_px[missed, None] - found.centres_px)
    missed[missed] = ~(apart < found.sides_px / 2).all(2).any(1)
    return missed


class EarFollower:
    def __init__(
        self, settings: RunnerSettings, tracker: TrackerName, min_score: float | None
    ) -> None:
        self._settings, self._tracker_name, self._min_score = settings, tracker, min_score
        self._runner = open_runner(WHEAT, settings)
        self._stereo: Runner | None = None
        self.backend = self._runner.backend
        self.restart()

    def restart(self) -> None:
        """Forget the scene: the next frame does not follow from the last."""
        self._tracker = TRACKERS[self._tracker_name](self._min_score or MIN_EAR_SCORE)
        self._texture, self._flow = EarTexture(), CanopyFlow()
        self._last = Detections.none(), np.zeros(0, int)
        self._depth: EarDepth | None = None
        self._scale, self._detected_s = VideoScale(self._runner), -np.inf

    def find_ears(self, photo: Frame) -> Detections:
        found = find_ears(self._runner, photo.left, self._min_score or MIN_PHOTO_SCORE)
        self._depth = None
        return self._located(photo, found, np.full(len(found), NO_EAR))

    @timing.stage(timing.RESIZING)
    def start(self, frame: Frame) -> Callable[[], TrackedFrame]:
        """Start the network on the next frame. The one before may be finished meanwhile."""
        assert frame.time_s is not None
        scale = self._scale.choose(frame.left, frame.time_s, lambda: self._mm_per_px(frame))
        if self._can_carry(frame.time_s):
            picture = rescale(grey(frame.left), scale)
            return lambda: self._follow(frame, scale, picture, None)
        scaled, self._detected_s = rescale(frame.left, scale), frame.time_s
        ears = self._start_detecting(scaled, frame.time_s)
        picture = grey(scaled)
        return lambda: self._follow(frame, scale, picture, ears())

    def _start_detecting(self, scaled: np.ndarray, time_s: float) -> Callable[[], Detections]:
        """A view that shows no wheat has no ears, unless `min_score` asks for doubtful ones."""
        if not self._scale.shows_wheat and (self._min_score or MIN_EAR_SCORE) >= MIN_EAR_SCORE:
            return Detections.none
        ears = start_detecting(self._runner, scaled, self._min_score or MIN_TRACKING_SCORE)
        return lambda: self._scale.confirmed(ears(), scaled, time_s)

    def _can_carry(self, time_s: float) -> bool:
        """Whether the ears' texture will do for this frame, in place of the network."""
        elapsed_s, (shortest_s, longest_s) = time_s - self._detected_s, DETECT_EVERY_S
        if not isinstance(self._tracker, RootedTracker) or not 0 < elapsed_s < longest_s:
            return False
        return elapsed_s < shortest_s or elapsed_s * self._tracker.sizes_a_second() < CARRY_SHARE

    @timing.stage("tracking")
    def _follow(
        self, frame: Frame, scale: float, picture: np.ndarray, found: Detections | None
    ) -> TrackedFrame:
        """`picture` is grey, and like `found` it is at the working scale.

        The last frame's ears go on by their texture where the network misses them, or has not run.
        """
        assert frame.time_s is not None
        last, last_ids = self._last
        expected = self._tracker.expected_steps(frame.time_s, last_ids)
        carried, rows = self._texture.carry(picture, scale, last, expected)
        carried_ids = last_ids[rows]
        if found is None:
            found, ids = Detections.none(), np.zeros(0, int)
        else:
            patterns = self._tracker.describe(picture, found)
            found = replace(found, patterns=patterns).scaled(1 / scale)
            ids = self._tracker.update(
                frame.time_s, found, frame.size, (carried_ids, carried.centres_px)
            )
            now, before = earlier_places(ids, carried_ids)
            steps = np.full((len(ids), 2), np.nan, np.float32)
            steps[now] = carried.steps_px[before]
            found = replace(found, steps_px=steps)
            carried = replace(carried, scores=carried.scores * FADE_SHARE)
            missed = _missed(carried, found, before)
            carried, carried_ids = carried[missed], carried_ids[missed]
        if isinstance(self._tracker, RootedTracker):
            self._tracker.carry(frame.time_s, carried_ids, carried.centres_px)
            found, ids = Detections.concatenate([found, carried]), np.r_[ids, carried_ids]
        self._last = found[ids != NO_EAR], ids[ids != NO_EAR]
        found = self._located(frame, found, ids)
        surface = (self._depth.surface_px, self._depth.surface_mm) if self._depth else None
        flow = self._flow.step(picture)
        return TrackedFrame(frame.number, frame.time_s, found, ids, flow, surface)

    def _depth_of(self, frame: Frame) -> EarDepth | None:
        if frame.rig is None or frame.right is None:
            return None
        self._stereo = self._stereo or open_runner(STEREO, self._settings)
        self._depth = self._depth or EarDepth(self._stereo, frame.rig)
        return self._depth

    def _mm_per_px(self, frame: Frame) -> float | None:
        depth = self._depth_of(frame)
        return depth.mm_per_px(frame.eyes(), frame.time_s or 0.0) if depth else None

    def _located(self, frame: Frame, found: Detections, ids: np.ndarray) -> Detections:
        if not (depth := self._depth_of(frame)):
            return found
        points = depth.locate(frame.eyes(), frame.time_s or 0.0, found.centres_px, ids)
        return replace(found, points_mm=points)

    def close(self) -> None:
        self._runner.close()
        if self._stereo:
            self._stereo.close()
