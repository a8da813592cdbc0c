"""Gathers a burst of frames, and reports each plant in it."""

import time
from functools import partial

from edge.capture.frame import Frame
from edge.core.config import Config
from edge.corn.history import PlantHistory
from edge.corn.measuring import burst
from edge.corn.plants import Plant, PlantFinder
from edge.outputs.messages.bodies import Message, alert_message, corn_messages, latest_corn
from edge.outputs.page import aiming
from edge.outputs.page.scene import Scene
from edge.outputs.report.overlays import draw_plants
from edge.stand.monitor import BLANK, follows
from edge.stand.outlet import Outlet
from edge.store.doubtful import doubt_of_plants

BURST_SPACING_S = 0.2
CANDIDATES_PER_FRAME = 2
PREVIEW_EVERY_S = 1.0


class CornMonitor:
    def __init__(self, config: Config, outlet: Outlet) -> None:
        self._config, self._outlet = config, outlet
        self._pipeline = PlantFinder(config.inference.settings, config)
        self._pipeline.measure(BLANK)
        self.backend = self._pipeline.backend
        self.scene: Scene | None = None
        self.doubt = 0.0
        self._history = outlet.recall("plants", PlantHistory)
        self._burst = burst.Burst(config.corn.burst_frames)
        self._previewed_at = 0.0

    def feed(self, frame: Frame) -> bool:
        if self._burst.last and not follows(frame, self._burst.last):
            self.finish()
        last = self._burst.last
        if last is None or (frame.time_s or 0) - (last.time_s or 0) >= BURST_SPACING_S:
            self._burst.offer(frame)
        wanted = CANDIDATES_PER_FRAME * self._config.corn.burst_frames
        complete = frame.time_s is None or self._burst.offered >= wanted
        if complete:
            self.finish()
        return complete

    def preview(self, frame: Frame) -> None:
        if time.monotonic() - self._previewed_at >= PREVIEW_EVERY_S:
            self._previewed_at = time.monotonic()
            self._show(frame, self._pipeline.measure(frame))

    def finish(self) -> None:
        frames, self._burst = self._burst.stillest(), burst.Burst(self._config.corn.burst_frames)
        if not frames:
            return
        measurements = burst.fuse([plants for _, plants in self._pipeline.measure_each(frames)])
        captured, plants = frames[0].captured, [own.plant for own in measurements]
        identities = self._history.observe(captured.timestamp(), plants)
        messages: list[Message] = []
        for measurement, identity in zip(measurements, identities, strict=True):
            messages += corn_messages(captured, measurement, identity)
            messages += [alert_message(captured, alert) for alert in identity.alerts]
        self._outlet.record(messages, {"plants": self._history})
        self._outlet.show("latest/corn", latest_corn(messages, self._config), captured)
        self._outlet.show_on_page(
            "skeletons", [m.body for m in messages if m.topic == "corn/skeleton"]
        )
        self._show(frames[0], plants)
        self.doubt = doubt_of_plants([plant.outline for plant in plants])

    def _show(self, frame: Frame, plants: list[Plant]) -> None:
        self.scene = Scene(
            frame.captured,
            partial(draw_plants, frame.left, plants),
            partial(aiming.for_corn, frame, plants),
        )

    def close(self) -> None:
        self._pipeline.close()
