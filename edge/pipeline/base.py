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
from edge.core.alerts import Alert
from edge.core.choices import RunnerSettings
from edge.core.site import Site
from edge.core.version import version
from edge.inference.networks import Network
from edge.pipeline.intake import Intake, findings
from edge.pipeline.provenance import IN_3D, IN_PLANE, Provenance, calibration_id, weights_id
from edge.pipeline.sink import Measurement, Sink
from edge.pipeline.watch import CHANGED, MOVED, StandWatch

MAX_GAP_S = 2.0  # after a longer one, the crop is no longer where it was
WATCH_EVERY_S = 1.0  # for a video whose every frame is a measurement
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


def _geometry(frame: Frame) -> tuple[object, ...]:
    return frame.size, frame.quarter_turns, frame.rig is None


class Pipeline(ABC):
    backend: str
    networks: tuple[Network, ...]
    habit: Habit

    def __init__(self, setup: Setup, sink: Sink) -> None:
        self._setup, self._sink = setup, sink
        self._inspector, self._watch = FrameInspector(setup.live), StandWatch()
        self._weights = weights_id(self.networks, setup.runners.weights)
        self._canopy = CanopyMeter(self.habit, setup.site, setup.recall)
        self._intake = Intake(setup.site.mount, setup.live)
        self._noted: set[str] = set()
        self._watched_s = -np.inf
        self._last: Frame | None = None
        self._gathering = False  # a measurement has some of its frames
        self._skipped = False  # a frame was rejected since the last

    def run(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self.feed(frame)
        self.finish()

    def feed(self, frame: Frame) -> Progress:
        if fault := self._check(frame):
            return Progress(fault)
        complete = self._gather(self._admit(frame))
        self._gathering = not complete
        return Progress(complete=complete)

    def preview(self, frame: Frame) -> None:
        """Give the sink a view, and measure nothing."""
        if not self._check(frame):
            self._preview(self._admit(frame))

    def finish(self) -> None:
        """Deliver all that has been gathered: the next frame does not follow from the last."""
        self._last, self._gathering = None, False
        self._finish()

    def _check(self, frame: Frame) -> str | None:
        if fault := self._inspector.fault(frame):
            self._skipped = True
            self._reject(frame, fault)
        return fault

    def _admit(self, frame: Frame) -> Frame:
        frame = self._intake.prepare(frame, starts_measurement=not self._gathering)
        if not self._follows(frame):
            self.finish()
        self._last, self._skipped = frame, False
        return frame

    def _follows(self, frame: Frame) -> bool:
        last = self._last
        if last is None or last.time_s is None or frame.time_s is None:
            return True
        gap_s = frame.time_s - last.time_s
        is_time_lapse = self._setup.batch and not self._skipped
        near = gap_s > 0 and (gap_s <= MAX_GAP_S or is_time_lapse)
        return near and _geometry(frame) == _geometry(last)

    def _note_findings(self, frame: Frame) -> None:
        for text in findings(frame, self._setup.site):
            if text not in self._noted:
                self._noted.add(text)
                self._sink.noted(frame, text)

    def _reject(self, frame: Frame, fault: str) -> None:
        self._sink.rejected(frame, fault)

    def _deliver(self, measurement: Measurement) -> None:
        frame = measurement.frame
        self._note_findings(frame)
        alerts = (*measurement.alerts, *self._watch_alerts(frame))
        if MOVED in alerts:
            self._canopy.forget_view()
        elif CHANGED in alerts and frame.up is None:
            # A crop that has fallen changes the view too, and its history is what shows that.
            self._canopy.forget_soil()
        row_offset_px = round(frame.fit.row_offset_px, 2) if frame.fit else None
        calibration = calibration_id(frame.rig) or measurement.provenance.calibration
        made_by = Provenance(
            version(), self._weights, calibration, IN_3D if frame.rig else IN_PLANE
        )
        self._sink.measured(
            replace(measurement, alerts=alerts, row_offset_px=row_offset_px, provenance=made_by)
        )

    def _watch_alerts(self, frame: Frame) -> list[Alert]:
        if frame.time_s is None:
            # Only a stand's photos, which are followed over the season, are of one view.
            return self._watch.observe(frame) if self._setup.recall else []
        if 0 < frame.time_s - self._watched_s < WATCH_EVERY_S:
            return []
        self._watched_s = frame.time_s
        return self._watch.observe(frame)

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
