"""Frames in; for each photo its ears, and for each window of a video their sway, out."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import numpy as np

from edge.canopy.plots import WHEAT
from edge.capture.frame import Frame
from edge.core.config import Wheat
from edge.core.errors import UserError
from edge.core.prefetch import Workers
from edge.core.site import Plot
from edge.core.traits import Values
from edge.inference import networks
from edge.pipeline.base import BLANK, Pipeline, Setup
from edge.pipeline.sink import Measurement, Sink, View
from edge.wheat.analysis import PlotSway, analyse
from edge.wheat.detecting.detections import Detections
from edge.wheat.follower import EarFollower
from edge.wheat.sway.wind import Wind
from edge.wheat.tracking.window import TrackedFrame, Window, WindowCutter

TRAIL_FRAMES = 30  # about one swing


@dataclass(frozen=True)
class EarsView(View):
    recent: tuple[TrackedFrame, ...]  # up to this frame


@dataclass(frozen=True)
class PlotCount:
    plot: Plot | None
    ears: Detections
    traits: Values  # traits.EAR_COUNT


@dataclass(frozen=True, kw_only=True)
class EarCount(Measurement):
    ears: Detections
    plots: tuple[PlotCount, ...]


@dataclass(frozen=True, kw_only=True)
class SwayMeasurement(Measurement):
    plots: tuple[PlotSway, ...]
    wind: Wind | None = None


@dataclass(frozen=True)
class WheatOptions:
    settings: Wheat = field(default_factory=Wheat)
    min_score: float | None = None
    wind_during: Callable[[Window], Wind | None] = lambda _: None


class WheatPipeline(Pipeline):
    networks = (networks.WHEAT,)
    habit = WHEAT

    def __init__(self, setup: Setup, sink: Sink, options: WheatOptions | None = None) -> None:
        super().__init__(setup, sink)
        self._options = options = options or WheatOptions()
        self._follower = EarFollower(setup.runners, options.settings.tracker, options.min_score)
        self.backend = self._follower.backend
        self._windows = WindowCutter(options.settings.window_s, setup.batch, self._submit)
        self._waiting: tuple[Frame, Callable[[], TrackedFrame]] | None = None
        self._recent: deque[TrackedFrame] = deque(maxlen=TRAIL_FRAMES)
        # Analysis takes about a second, in which the next window's frames must not be missed.
        self._analyst = Workers("analysis", int(setup.runners.overlap))
        self._analysis: Future[None] | None = None

    def try_network(self) -> None:
        self._follower.find_ears(BLANK)

    def _gather(self, frame: Frame) -> bool:
        if frame.time_s is None:
            self._count(frame)
            return True
        if frame.time_is_guessed:
            raise UserError(
                f"{frame.source}: states no frame rate, and sway needs the true one; "
                "give it with --fps, or camera.fps on a stand"
            )
        # The network starts on this frame while the one before is tracked.
        started = frame, self._follower.start(frame)
        self._catch_up()
        self._waiting = started
        complete = self._windows.ends_at(frame.time_s)
        if complete:
            self._catch_up()
        return complete

    def _preview(self, frame: Frame) -> None:
        self._show(frame, self._follower.start(frame)())

    def _catch_up(self) -> None:
        if self._waiting:
            (frame, track), self._waiting = self._waiting, None
            self._sink.gathered(frame, self._windows.first or frame)
            self._windows.add(tracked := track(), frame)
            self._show(frame, tracked)

    def _show(self, frame: Frame, tracked: TrackedFrame) -> None:
        self._recent.append(tracked)
        self._sink.saw(EarsView(frame, tuple(self._recent)))

    def _finish(self) -> None:
        self._catch_up()
        self._windows.finish()
        self._wait()
        self._follower.restart()
        self._recent.clear()

    def _count(self, photo: Frame) -> None:
        site, ears = self._setup.site, self._follower.find_ears(photo)
        homes = site.plots_of(ears.centres_px, ears.points_mm)
        plots = []
        for plot, canopy in zip(site.areas, self._canopy.measure(photo).traits, strict=True):
            counted = ears[np.array([home is plot for home in homes], bool)]
            values = {"ears": len(counted), **canopy}
            plots.append(PlotCount(plot, counted, photo.unless_blind(plot, values)))
        self._deliver(
            EarCount(frame=photo, scores=ears.scores.tolist(), ears=ears, plots=tuple(plots))
        )

    def _wait(self) -> None:
        if self._analysis:
            self._analysis.result()

    def _submit(self, window: Window) -> None:
        self._wait()
        self._analysis = self._analyst.submit(self._conclude, window)

    def _conclude(self, window: Window) -> None:
        first, options = window.first, self._options
        assert first is not None
        wind = options.wind_during(window)
        plots = analyse(window, options.settings.tracker, self._setup.site, wind, options.min_score)
        canopies = self._canopy.measure(first)
        self._deliver(
            SwayMeasurement(
                frame=first,
                scores=window.frames[0].ears.scores.tolist(),
                wind=wind,
                alerts=canopies.alerts,
                state=canopies.state,
                plots=tuple(
                    replace(sway, traits=first.unless_blind(sway.plot, {**sway.traits, **canopy}))
                    for sway, canopy in zip(plots, canopies.traits, strict=True)
                ),
            )
        )

    def close(self) -> None:
        self._analyst.shutdown()
        self._follower.close()
