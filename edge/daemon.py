"""The daemon's loop: wake on schedule, take frames until a measurement is complete, rest."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from edge import host
from edge.alerts import Alert
from edge.capture import quality
from edge.capture.frame import Frame
from edge.capture.sources import Source, open_source
from edge.choices import Crop
from edge.config import Config
from edge.errors import EXPECTED_ERRORS, UserError, describe
from edge.publish.inbound import Commands, WindLog
from edge.publish.outlet import Outlet
from edge.report.overlays import as_jpeg
from edge.report.web import serve_page
from edge.stand.health import HealthReporter, Vitals
from edge.stand.monitors import CornMonitor, Monitor, WheatMonitor
from edge.stand.watch import StandWatch

log = logging.getLogger(__name__)

TICK_S = 0.25
MIN_REST_S = 20.0  # for less, reopening the camera costs more than it saves
GIVE_UP_S = 5.0  # of nothing but bad frames
LOOK_AGAIN_S = 60.0
CAMERA_LOST_S = 20.0


class Daemon:
    def __init__(self, config: Config, stop: threading.Event) -> None:
        self._config, self._stop = config, stop
        self._vitals, self._commands, self._watch = Vitals(), Commands(), StandWatch()
        self._inspector = quality.FrameInspector(config.camera.is_live)
        self._due = 0.0
        self._bad_since: float | None = None
        self._silent_since: float | None = None
        self._loss_announced = False

    def run(self, on_page: Callable[[str], None] = lambda _: None) -> None:
        """Until it is stopped, or until a recording has ended and all of it is delivered."""
        config = self._config
        wind = WindLog(config.wheat.wind_field) if config.wheat.wind_topic else None
        listeners = (
            {config.wheat.wind_topic: wind.receive} if wind and config.wheat.wind_topic else {}
        )
        if config.mqtt.commands:
            listeners[f"cropstand/{config.stand}/command"] = self._commands.receive
        with ExitStack() as stack:
            source = open_source(config)
            self._outlet = outlet = stack.enter_context(closing(Outlet(config, listeners)))
            self._health = stack.enter_context(
                closing(HealthReporter(self._vitals, outlet, config.storage.directory))
            )
            stack.callback(source.rest)
            try:
                monitor: Monitor = (
                    CornMonitor(config, outlet)
                    if config.crop is Crop.corn
                    else WheatMonitor(config, outlet, wind)
                )
                stack.callback(monitor.close)
                self._vitals.backend = monitor.backend
                if config.web.enabled:
                    page = serve_page(config.web.port, outlet.shown, monitor.picture)
                    if address := stack.enter_context(page):
                        on_page(address)
                self._health.report_soon()
                host.notify_systemd("READY=1")
                self._measure(source, monitor)
            except EXPECTED_ERRORS as error:
                self._vitals.fault = describe(error)
                raise
        if source.finished and source.fault:
            raise UserError(source.fault)

    def _running(self) -> bool:
        # Only this loop feeds the watchdog, so a hung network or analysis restarts the daemon.
        if self._outlet.publisher.is_alive:
            host.notify_systemd("WATCHDOG=1")
        return not self._stop.is_set()

    def _measure(self, source: Source, monitor: Monitor) -> None:
        while self._running() and not source.finished:
            if self._commands.measure.is_set():
                self._commands.measure.clear()
                self._due = min(self._due, time.monotonic())
            if self._commands.snapshot.is_set() and (picture := monitor.picture()) is not None:
                self._commands.snapshot.clear()
                self._outlet.publisher.retain("latest/snapshot", as_jpeg(picture))
            if time.monotonic() < self._due:
                self._stop.wait(min(TICK_S, self._due - time.monotonic()))
            elif frame := source.read(TICK_S):
                self._take(frame, source, monitor)
            elif source.fault and self._config.camera.is_live:
                self._camera_is_silent(source.fault)
        if source.finished:
            monitor.finish()
            log.info("the recording has ended")
            while self._running() and self._outlet.store.backlog():
                self._stop.wait(TICK_S / 5)

    def _take(self, frame: Frame, source: Source, monitor: Monitor) -> None:
        vitals, now, interval_s = (
            self._vitals,
            time.monotonic(),
            self._config.measurement_interval_s,
        )
        vitals.frames, vitals.dropped_frames, vitals.last_frame_at = (
            vitals.frames + 1,
            source.dropped,
            now,
        )
        self._silent_since, self._loss_announced = None, False
        if fault := self._inspector.fault(frame):
            self._reject(fault, source, monitor)
            return
        self._bad_since = None
        self._set_camera("ok")
        if monitor.feed(frame):
            vitals.measurements += 1
            for alert in self._watch.observe(frame):
                self._outlet.alert(alert)
            vitals.row_offset_px = self._watch.row_offset_px
            # Counted from when it was due, so the schedule does not slip; but never catching up.
            on_time = self._due + interval_s
            self._rest_until(
                on_time if on_time > now else now + interval_s, source, monitor, "resting"
            )

    def _reject(self, fault: str, source: Source, monitor: Monitor) -> None:
        now = time.monotonic()
        self._vitals.rejected_frames += 1
        self._bad_since = self._bad_since or now
        if not self._config.camera.is_live:
            self._set_camera(fault)
        elif now - self._bad_since > GIVE_UP_S:
            self._bad_since = None
            if fault in (quality.DARK, quality.FOGGED):
                self._rest_until(
                    now + max(self._config.measurement_interval_s, LOOK_AGAIN_S),
                    source,
                    monitor,
                    fault,
                )
            else:
                self._set_camera(fault)
                source.reset()

    def _rest_until(self, due: float, source: Source, monitor: Monitor, state: str) -> None:
        self._due = due
        if due - time.monotonic() >= MIN_REST_S:
            source.rest()
            monitor.finish()
            self._set_camera(state)

    def _camera_is_silent(self, fault: str) -> None:
        self._set_camera("lost", fault)
        self._silent_since = self._silent_since or time.monotonic()
        if time.monotonic() - self._silent_since > CAMERA_LOST_S and not self._loss_announced:
            self._loss_announced = True
            self._outlet.alert(Alert("camera_lost", fault))

    def _set_camera(self, state: str, fault: str | None = None) -> None:
        if (state, fault) != (self._vitals.camera, self._vitals.camera_fault):
            self._vitals.camera, self._vitals.camera_fault = state, fault
            self._health.report_soon()
