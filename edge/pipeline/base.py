"""Frames go in and measurements come out, the same for a stand, a command and the bench."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edge.canopy.meter import CanopyMeter
from edge.canopy.plots import Habit
from edge.capture.frame import Frame
from edge.capture.quality import FrameInspector
from edge.core.choices import RunnerSettings
from edge.core.site import Site
from edge.core.version import version
from edge.inference.networks import Network
from edge.pipeline.provenance import Provenance, calibration_id, weights_id
from edge.pipeline.sink import Measurement, Sink
from edge.pipeline.watch import StandWatch

MAX_GAP_S = 2.0  # after a longer one, the crop is no longer where it was
BLANK = Frame("blank", np.zeros((128, 128, 3), np.uint8))


@dataclass(frozen=True)
class Setup:
    runners: RunnerSettings = field(default_factory=RunnerSettings)
    site: Site = field(default_factory=Site)
    live: bool = False  # the frames come straight from a sensor
    batch: bool = True  # a recording is read to its end at full speed, so results may lag
    # Gives the stored state by its key. Without it, nothing is followed over the season.
    recall: Callable[[str], str | None] | None = None


class Progress(NamedTuple):
    fault: str | None = None  # why the frame was rejected
    complete: bool = False  # the frame was the last that a measurement needed


class Pipeline(ABC):
    backend: str
    networks: tuple[Network, ...]
    habit: Habit

    def __init__(self, setup: Setup, sink: Sink) -> None:
        self._setup, self._sink = setup, sink
        self._inspector, self._watch = FrameInspector(setup.live), StandWatch()
        self._weights = weights_id(self.networks, setup.runners.weights)
        self._canopy = CanopyMeter(self.habit, setup.site, setup.recall)
        self._last: Frame | None = None
        self._skipped = False  # a frame was rejected since the last

    def run(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self.feed(frame)
        self.finish()

    def feed(self, frame: Frame) -> Progress:
        if fault := self._admit(frame):
            return Progress(fault)
        return Progress(complete=self._gather(frame))

    def preview(self, frame: Frame) -> None:
        """Give the sink a view, and measure nothing."""
        if not self._admit(frame):
            self._preview(frame)

    def finish(self) -> None:
        """Deliver all that has been gathered: the next frame does not follow from the last."""
        self._last = None
        self._finish()

    def _admit(self, frame: Frame) -> str | None:
        if fault := self._inspector.fault(frame):
            self._skipped = True
            self._reject(frame, fault)
            return fault
        if not self._follows(frame):
            self.finish()
        self._last, self._skipped = frame, False
        return None

    def _follows(self, frame: Frame) -> bool:
        last = self._last
        if last is None or last.time_s is None or frame.time_s is None:
            return True
        gap_s = frame.time_s - last.time_s
        is_time_lapse = self._setup.batch and not self._skipped
        near = gap_s > 0 and (gap_s <= MAX_GAP_S or is_time_lapse)
        return near and frame.left.shape == last.left.shape

    def _reject(self, frame: Frame, fault: str) -> None:
        self._sink.rejected(frame, fault)

    def _deliver(self, measurement: Measurement) -> None:
        alerts = (*measurement.alerts, *self._watch.observe(measurement.frame))
        if any(alert.kind == "stand_moved" for alert in alerts):
            self._canopy.forget_view()
        row_offset_px = self._watch.row_offset_px
        made_by = Provenance(version(), self._weights, calibration_id(measurement.frame.rig))
        measurement = replace(measurement, provenance=made_by)
        self._sink.measured(replace(measurement, alerts=alerts, row_offset_px=row_offset_px))

    @abstractmethod
    def try_network(self) -> None:
        """Run it once, to prove that this user really can."""

    @abstractmethod
    def _gather(self, frame: Frame) -> bool:
        """True when this frame completes a measurement."""

    @abstractmethod
    def _preview(self, frame: Frame) -> None: ...

    @abstractmethod
    def _finish(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
