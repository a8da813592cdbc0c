"""Tracked frames, and how they are cut into windows for analysis."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from edge.capture.frame import Frame
from edge.wheat.detecting.detections import Detections

MIN_FRAMES = 5  # fewer cannot be smoothed
MIN_LIVE_SHARE = 0.25  # of a window: a shorter piece from a camera is not worth reporting
TAIL_SHARE = 0.5  # of a window: a recording's shorter last piece joins the window before
LEAST_RATE_HZ = 10  # a slower recording gets longer windows, with as many frames as this gives


@dataclass(frozen=True)
class TrackedFrame:
    number: int  # in its recording, from 1
    time_s: float
    ears: Detections
    ids: np.ndarray
    flow: np.ndarray | None = None  # from CanopyFlow; None when there are only detections
    surface: tuple[np.ndarray, np.ndarray] | None = None  # the canopy, in pixels and millimetres


@dataclass(frozen=True)
class Window:
    frames: tuple[TrackedFrame, ...]
    first: Frame | None = None  # None when there are only detections

    @property
    def start_s(self) -> float:
        return self.frames[0].time_s

    @property
    def times_s(self) -> np.ndarray:
        """From the first frame."""
        return np.array([frame.time_s for frame in self.frames]) - self.start_s


class WindowCutter:
    def __init__(self, window_s: float, batch: bool, deliver: Callable[[Window], None]) -> None:
        self._window_s, self._batch, self._deliver = window_s, batch, deliver
        self._frames: list[TrackedFrame] = []
        self.first: Frame | None = None
        self._held: Window | None = None  # until it is clear that no short tail follows it

    def _filled_share(self, time_s: float) -> float:
        """Of a window, once a frame at this time is added."""
        count = len(self._frames) + 1
        # The last frame lasts a period too, and the half is for rounding.
        covered_s = (time_s - self._frames[0].time_s) * (1 + 1.5 / count) if self._frames else 0
        return min(covered_s, count / LEAST_RATE_HZ if self._batch else np.inf) / self._window_s

    def ends_at(self, time_s: float) -> bool:
        return self._filled_share(time_s) >= 1

    def add(self, tracked: TrackedFrame, frame: Frame | None = None) -> None:
        share = self._filled_share(tracked.time_s)
        self.first = self.first or frame
        self._frames.append(tracked)
        if share > TAIL_SHARE:
            self._release()
        if share >= 1:
            self._held = self._take()
            if not self._batch:
                self._release()

    def finish(self) -> None:
        tail = self._take()
        if self._held:
            self._held = replace(self._held, frames=self._held.frames + tail.frames)
        elif tail.frames and (self._batch or tail.times_s[-1] >= MIN_LIVE_SHARE * self._window_s):
            self._held = tail
        self._release()

    def _take(self) -> Window:
        window, self._frames, self.first = Window(tuple(self._frames), self.first), [], None
        return window

    def _release(self) -> None:
        window, self._held = self._held, None
        if window and len(window.frames) >= MIN_FRAMES:
            self._deliver(window)
