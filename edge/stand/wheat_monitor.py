"""Follows ears for a window, and reports each plot's sway."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from edge.capture.frame import Frame
from edge.core.alerts import Alert
from edge.core.config import Config
from edge.core.site import plot_fields
from edge.outputs.messages.bodies import Message, alert_message, wheat_messages
from edge.outputs.mqtt.inbound import WindLog
from edge.outputs.page import aiming
from edge.outputs.page.scene import Scene
from edge.outputs.report.overlays import TRAIL_FRAMES, draw_recent_trails
from edge.stand.monitor import BLANK, follows
from edge.stand.outlet import Outlet
from edge.store.doubtful import doubt_of_ears
from edge.wheat.analysis import MIN_FRAMES, PlotSway, analyse
from edge.wheat.lodging import CanopyHistory
from edge.wheat.pipeline import Glimpse, WheatPipeline
from edge.wheat.sway.spectra import mean_spectrum
from edge.wheat.tracking.window import Window

MIN_WINDOW_SHARE = 0.25


def _spectrum(sway: PlotSway) -> dict[str, object]:
    points = mean_spectrum(
        sway.times_s, np.array([ear.trajectory.measured_px for ear in sway.ears])
    )
    return {"name": sway.plot.name if sway.plot else "All ears", "points": points.round(4).tolist()}


class WheatMonitor:
    def __init__(self, config: Config, outlet: Outlet, wind: WindLog) -> None:
        self._config, self._outlet, self._wind = config, outlet, wind
        self._pipeline = WheatPipeline(config.inference.settings, config.wheat.tracker)
        self._pipeline.find_ears(BLANK)
        self.backend = self._pipeline.backend
        self.scene: Scene | None = None
        self.doubt = 0.0
        self._last: Frame | None = None
        self._waiting: Glimpse | None = None
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=TRAIL_FRAMES)
        # Analysis takes about a second, in which the next window's frames must not be missed.
        self._analyst = ThreadPoolExecutor(1, "analysis")
        self._analysis: Future[None] | None = None

    def feed(self, frame: Frame) -> bool:
        self._look(frame)
        # This frame is still with the network. It lasts a period, and a half is for rounding.
        earlier_s, now_s = self._pipeline.window.times_s, frame.time_s or 0
        covered_s = (now_s - earlier_s[0]) * (1 + 1.5 / (len(earlier_s) + 1)) if earlier_s else 0
        complete = covered_s >= self._config.wheat.window_s
        if complete:
            self._catch_up()
            self.doubt = doubt_of_ears(self._pipeline.window.found[-1])
            self._submit(self._pipeline.take_window())
        return complete

    def preview(self, frame: Frame) -> None:
        self._look(frame)
        self._catch_up()
        self._pipeline.take_window()

    def _look(self, frame: Frame) -> None:
        if self._last and not follows(frame, self._last):
            self.finish()
        glimpse = self._pipeline.look(frame)
        self._catch_up()
        self._last, self._waiting = frame, glimpse

    def _catch_up(self) -> None:
        if glimpse := self._waiting:
            self._waiting = None
            self._pipeline.follow(glimpse)
            frame, window = glimpse.frame, self._pipeline.window
            self._recent.append((window.ids[-1], window.found[-1].centres_px))
            draw = partial(draw_recent_trails, frame.left, tuple(self._recent))
            self.scene = Scene(
                frame.captured, draw, partial(aiming.for_wheat, frame, window.found[-1])
            )

    def finish(self) -> None:
        self._catch_up()
        window = self._pipeline.take_window()
        if window.duration_s >= MIN_WINDOW_SHARE * self._config.wheat.window_s:
            self._submit(window)
        self._wait()
        self._pipeline.restart()
        self._recent.clear()
        self._last = None

    def _wait(self) -> None:
        if self._analysis:
            self._analysis.result()

    def _submit(self, window: Window) -> None:
        self._wait()
        if len(window.times_s) >= MIN_FRAMES:
            self._analysis = self._analyst.submit(self._report, window)

    def _report(self, window: Window) -> None:
        started = window.started
        assert started is not None
        plots = analyse(window, self._config.wheat.tracker, self._config, self._wind.since(started))
        messages: list[Message] = []
        histories = {}
        for sway in plots:
            messages += wheat_messages(started, sway)
            if sway.canopy_level_mm is not None:
                key = f"canopy/{sway.plot.name if sway.plot else ''}"
                histories[key] = history = self._outlet.recall(key, CanopyHistory)
                if drop_mm := history.observe(started.timestamp(), sway.canopy_level_mm):
                    text = f"The canopy has lain {drop_mm:.0f} mm lower for an hour"
                    alert = Alert("lodging", text, {**plot_fields(sway.plot)})
                    messages.append(alert_message(started, alert))
        self._outlet.record(messages, histories)
        canopies = [message.body for message in messages if message.topic == "wheat/traits"]
        self._outlet.show("latest/wheat", {"plots": canopies}, started)
        self._outlet.show_on_page("spectra", [_spectrum(sway) for sway in plots if sway.ears])

    def close(self) -> None:
        self._analyst.shutdown()
        self._pipeline.close()
