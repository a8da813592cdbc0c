"""The daemon's loop: wake on schedule, take frames until a measurement is complete, rest."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from edge.capture import quality
from edge.capture.frame import Frame
from edge.core import clock, host
from edge.core.alerts import Alert
from edge.core.config import Config
from edge.core.errors import EXPECTED_ERRORS, UserError, describe
from edge.core.hours import closed_for_s
from edge.core.topics import prefix_of
from edge.outputs.mqtt import home_assistant
from edge.outputs.mqtt.inbound import Commands, WindLog
from edge.outputs.mqtt.publisher import Publisher
from edge.outputs.page.content import PageContent
from edge.outputs.page.server import serve_page
from edge.stand.health import HealthReporter, Vitals
from edge.stand.pipelines import open_pipeline
from edge.stand.schedule import next_due
from edge.stand.sink import StandSink
from edge.stand.sources import open_source
from edge.store.database import Store

log = logging.getLogger(__name__)

TICK_S = 0.25
MIN_REST_S = 20.0  # for less, reopening the camera costs more than it saves
GIVE_UP_S = 5.0  # of nothing but bad frames
TRY_AGAIN_S = 60.0
CAMERA_LOST_S = 20.0


class Daemon:
    def __init__(self, config: Config, stop: threading.Event) -> None:
        self._config, self._stop = config, stop
        self._vitals, self._commands = Vitals(), Commands()
        self._due = time.monotonic()
        self._page = PageContent(config, lambda: self._due)
        self._started: float | None = None  # the measurement that is under way
        self._bad_since: float | None = None
        self._silent_since: float | None = None
        self._loss_announced = self._previewing = self._asked = False

    def run(self, on_page: Callable[[str], None] = lambda _: None) -> None:
        """Until it is stopped, or until a recording has ended and all of it is delivered."""
        config = self._config
        wind, listeners = WindLog(config.wheat.wind_field, config.wheat.wind_unit), {}
        if config.wheat.wind_topic:
            listeners[config.wheat.wind_topic] = wind.receive
        if config.mqtt.commands:
            listeners[f"{prefix_of(config.stand)}command"] = self._commands.receive
        greetings = dict([home_assistant.discovery(config)]) if config.mqtt.home_assistant else {}
        with ExitStack() as stack:
            self._source = open_source(config)
            self._store = store = Store(config.storage.directory, config.storage.max_mb * 1e6)
            stack.callback(store.close)
            self._publisher = Publisher(config.mqtt, config.stand, store, listeners, greetings)
            stack.callback(self._publisher.close)
            self._sink = sink = StandSink(config, store, self._publisher, self._page)
            stack.callback(sink.close)
            self._health = HealthReporter(config, self._vitals, store, self._publisher, sink)
            stack.callback(self._health.close)
            stack.callback(self._source.rest)
            try:
                self._pipeline = open_pipeline(config, sink, store.state, wind)
                stack.callback(self._pipeline.close)
                self._pipeline.try_network()
                self._vitals.backend = self._pipeline.backend
                if config.web.enabled and (
                    address := stack.enter_context(serve_page(config.web, self._page))
                ):
                    on_page(address)
                self._health.report_soon()
                host.notify_systemd("READY=1")
                self._loop()
            except EXPECTED_ERRORS as error:
                self._vitals.fault = describe(error)
                raise
        if self._source.finished and self._source.fault:
            raise UserError(self._source.fault)

    def _running(self) -> bool:
        # Only this loop feeds the watchdog, so a hung network or analysis restarts the daemon.
        if self._publisher.is_alive:
            host.notify_systemd("WATCHDOG=1")
        return not self._stop.is_set()

    def _loop(self) -> None:
        source = self._source
        while self._running() and not source.finished:
            self._obey()
            if time.monotonic() < self._due:
                self._idle()
            elif closed_s := self._closed_for_s():
                self._rest_until(time.monotonic() + closed_s, "resting")
            elif frame := source.read(TICK_S):
                self._take(frame)
            elif source.fault and self._config.camera.is_live:
                self._camera_is_silent(source.fault)
        if source.finished:
            self._pipeline.finish()
            log.info("the recording has ended")
            while self._running() and self._store.backlog():
                self._stop.wait(TICK_S / 5)

    def _closed_for_s(self) -> float:
        config, now = self._config, time.time()
        keeps_hours = (config.camera.is_live or config.camera.loop) and clock.is_set(now)
        if self._started or self._asked or not keeps_hours:
            return 0
        return closed_for_s(config.hours, now, config.timezone)

    def _obey(self) -> None:
        if self._commands.measure.is_set():
            self._commands.measure.clear()
            self._due, self._asked = min(self._due, time.monotonic()), True
        if self._commands.snapshot.is_set() and self._sink.send_snapshot():
            self._commands.snapshot.clear()

    def _idle(self) -> None:
        """Between measurements, the camera runs only for someone who is looking at the page."""
        camera = self._config.camera
        previewing = self._page.is_watched and (camera.is_live or camera.loop)
        if self._previewing and not previewing:
            self._source.rest()
        self._previewing = previewing
        if not previewing:
            self._stop.wait(min(TICK_S, self._due - time.monotonic()))
        elif frame := self._source.read(TICK_S):
            self._silent_since, self._loss_announced = None, False
            if self._vitals.camera == "lost":
                self._set_camera("resting")
            self._pipeline.preview(frame)
        elif self._source.fault and camera.is_live:
            self._camera_is_silent(self._source.fault)

    def _take(self, frame: Frame) -> None:
        vitals = self._vitals
        vitals.frames += 1
        vitals.dropped_frames, vitals.last_frame_at = self._source.dropped, time.monotonic()
        self._silent_since, self._loss_announced = None, False
        arrived = time.monotonic()
        fault, complete = self._pipeline.feed(frame)
        if fault:
            self._reject(fault)
            return
        self._bad_since = None
        self._set_camera("ok")
        self._started = self._started or arrived
        if complete:
            vitals.measurements += 1
            interval_s = self._config.measurement_interval_s
            due = next_due(self._due, self._started, time.monotonic(), interval_s)
            self._rest_until(due, "resting")

    def _reject(self, fault: str) -> None:
        now = time.monotonic()
        self._vitals.rejected_frames += 1
        self._bad_since = self._bad_since or now
        if not self._config.camera.is_live:
            self._set_camera(fault)
        elif now - self._bad_since > GIVE_UP_S:
            self._bad_since = None
            if fault in (quality.DARK, quality.FOGGED):
                self._rest_until(now + max(self._config.measurement_interval_s, TRY_AGAIN_S), fault)
            else:
                self._set_camera(fault)
                self._source.reset()

    def _rest_until(self, due: float, state: str) -> None:
        self._due, self._started, self._asked = due, None, False
        if due - time.monotonic() >= MIN_REST_S:
            self._previewing = self._page.is_watched
            if not self._previewing:
                self._source.rest()
            self._pipeline.finish()
            self._set_camera(state)

    def _camera_is_silent(self, fault: str) -> None:
        self._set_camera("lost", fault)
        self._started = None
        self._silent_since = self._silent_since or time.monotonic()
        if time.monotonic() - self._silent_since > CAMERA_LOST_S and not self._loss_announced:
            self._loss_announced = True
            self._sink.alert(Alert("camera_lost", fault))

    def _set_camera(self, state: str, fault: str | None = None) -> None:
        if (state, fault) != (self._vitals.camera, self._vitals.camera_fault):
            self._vitals.camera, self._vitals.camera_fault = state, fault
            self._health.report_soon()
