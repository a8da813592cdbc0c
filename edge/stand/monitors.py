"""For each crop: gathers frames into a measurement, and reports it."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import numpy as np

from edge.alerts import Alert
from edge.capture.frame import Frame
from edge.config import Config
from edge.corn import burst
from edge.corn.history import PlantHistory
from edge.corn.pipeline import CornPipeline, Plant
from edge.publish.inbound import WindLog
from edge.publish.messages import Message, alert_message, corn_messages, wheat_messages
from edge.publish.outlet import Outlet
from edge.report import overlays
from edge.site import plot_fields
from edge.wheat.analysis import MIN_FRAMES, analyse
from edge.wheat.lodging import CanopyHistory
from edge.wheat.pipeline import WheatPipeline
from edge.wheat.window import Window

BURST_SPACING_S = 0.2
CANDIDATES_PER_FRAME = 2
MAX_GAP_S = 2.0
MIN_WINDOW_SHARE = 0.25
BLANK = Frame("blank", np.zeros((128, 128, 3), np.uint8))


class Monitor(Protocol):
    backend: str

    def feed(self, frame: Frame) -> bool:
        """True when this frame completes a measurement."""

    def finish(self) -> None:
        """Report what has been gathered, if it is enough: no more frames follow from the last."""

    def picture(self) -> np.ndarray | None:
        """The newest frame, with what was found in it."""

    def close(self) -> None: ...


class CornMonitor:
    def __init__(self, config: Config, outlet: Outlet) -> None:
        self._outlet, self._burst_frames = outlet, config.corn.burst_frames
        self._pipeline = CornPipeline(config.inference.settings, config)
        self._pipeline.measure(BLANK)  # proves that this user can really run the network
        self.backend = self._pipeline.backend
        self._history = outlet.recall("plants", PlantHistory)
        self._frames: list[Frame] = []
        self._shown: tuple[Frame, list[Plant]] | None = None

    def feed(self, frame: Frame) -> bool:
        last_s = self._frames[-1].time_s if self._frames else None
        if frame.time_s is None or last_s is None or abs(frame.time_s - last_s) >= BURST_SPACING_S:
            self._frames.append(frame)
        complete = (
            frame.time_s is None or len(self._frames) >= CANDIDATES_PER_FRAME * self._burst_frames
        )
        if complete:
            self.finish()
        return complete

    def finish(self) -> None:
        if not self._frames:
            return
        frames, self._frames = burst.stillest(self._frames, self._burst_frames), []
        measurements = burst.fuse([self._pipeline.measure(frame) for frame in frames])
        time, plants = frames[0].captured, [measurement.plant for measurement in measurements]
        messages: list[Message] = []
        for measurement, identity in zip(
            measurements, self._history.observe(time.timestamp(), plants), strict=True
        ):
            messages += corn_messages(time, measurement, identity)
            messages += [alert_message(time, alert) for alert in identity.alerts]
        self._outlet.record(messages, {"plants": self._history})
        summaries = [
            {k: v for k, v in m.body.items() if k != "leaves"}
            for m in messages
            if m.topic == "corn/traits"
        ]
        self._outlet.show("latest/corn", {"plants": summaries}, time)
        self._shown = frames[0], plants

    def picture(self) -> np.ndarray | None:
        return self._shown and overlays.draw_plants(self._shown[0].left, self._shown[1])

    def close(self) -> None:
        self._pipeline.close()


class WheatMonitor:
    def __init__(self, config: Config, outlet: Outlet, wind: WindLog | None) -> None:
        self._config, self._outlet, self._wind = config, outlet, wind
        self._pipeline = WheatPipeline(config.inference.settings, config.wheat.tracker)
        self._pipeline.find_ears(BLANK)  # proves that this user can really run the network
        self.backend = self._pipeline.backend
        self._last: Frame | None = None
        self._trails = overlays.RecentTrails()
        # Analysis takes about a second, in which the next window's frames must not be missed.
        self._analyst = ThreadPoolExecutor(1, "analysis")
        self._analysis: Future[None] | None = None

    def feed(self, frame: Frame) -> bool:
        assert frame.time_s is not None
        last = self._last
        if last and not (
            0 < frame.time_s - (last.time_s or 0) <= MAX_GAP_S
            and frame.left.shape == last.left.shape
        ):
            self.finish()
        if self._last is None:
            self._trails = overlays.RecentTrails()
        self._last = frame
        self._pipeline.follow(frame)
        window = self._pipeline.window
        self._trails.add(frame.left, window.ids[-1], window.found[-1].centres_px)
        # The last frame lasts one period too, and half a period more allows for rounding.
        complete = (
            window.duration_s * (1 + 1.5 / len(window.times_s)) >= self._config.wheat.window_s
        )
        if complete:
            self._submit(self._pipeline.take_window())
        return complete

    def finish(self) -> None:
        window = self._pipeline.take_window()
        if window.duration_s >= MIN_WINDOW_SHARE * self._config.wheat.window_s:
            self._submit(window)
        self._wait()
        self._pipeline.restart()
        self._last = None

    def _wait(self) -> None:
        if self._analysis:
            self._analysis.result()

    def _submit(self, window: Window) -> None:
        self._wait()
        if len(window.times_s) >= MIN_FRAMES:
            self._analysis = self._analyst.submit(self._report, window)

    def _report(self, window: Window) -> None:
        time = window.started
        assert time is not None
        wind = self._wind.since(time) if self._wind else None
        messages: list[Message] = []
        histories = {}
        for sway in analyse(window, self._config.wheat.tracker, self._config, wind):
            messages += wheat_messages(time, sway)
            if sway.canopy_level_mm is not None:
                key = f"canopy/{sway.plot.name if sway.plot else ''}"
                histories[key] = history = self._outlet.recall(key, CanopyHistory)
                if drop_mm := history.observe(time.timestamp(), sway.canopy_level_mm):
                    text = f"The canopy has lain {drop_mm:.0f} mm lower for an hour"
                    messages.append(
                        alert_message(time, Alert("lodging", text, {**plot_fields(sway.plot)}))
                    )
        self._outlet.record(messages, histories)
        self._outlet.show(
            "latest/wheat", {"plots": [m.body for m in messages if m.topic == "wheat/traits"]}, time
        )

    def picture(self) -> np.ndarray | None:
        return self._trails.draw()

    def close(self) -> None:
        self._analyst.shutdown()
        self._pipeline.close()
