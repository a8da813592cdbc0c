"""Where a stand's measurements go: the history, the retained topics and the page."""

import time
from datetime import datetime, timezone

from edge.capture.frame import Frame
from edge.core.alerts import Alert
from edge.core.config import Config
from edge.outputs import journal
from edge.outputs.messages.bodies import Message, alert_message, history_messages, latest_message
from edge.outputs.mqtt.publisher import Publisher
from edge.outputs.page.content import PageContent
from edge.pipeline.sink import Measurement, Sink, View
from edge.store.database import Store
from edge.store.doubtful import DoubtfulFrames
from edge.store.keeper import PictureKeeper
from edge.wheat.pipeline import SwayMeasurement

SNAPSHOT_EVERY_S = 60.0


class StandSink(Sink):
    def __init__(
        self, config: Config, store: Store, publisher: Publisher, page: PageContent
    ) -> None:
        self._config, self._store, self._publisher, self._page = config, store, publisher, page
        storage = config.storage
        self._doubtful = DoubtfulFrames(storage.directory / "doubtful", storage.doubtful_frames)
        self._keeper = PictureKeeper(
            storage.directory, storage.pictures_mb * 1e6, config.timezone, config.camera.is_live
        )
        self._snapshot_at = -SNAPSHOT_EVERY_S
        self.row_offset_px: float | None = None

    def saw(self, view: View) -> None:
        self._page.saw(view)

    def gathered(self, frame: Frame, first: Frame) -> None:
        self._keeper.gather(frame, first)

    def rejected(self, frame: Frame, fault: str) -> None:
        self._page.rejected(frame, fault)

    def measured(self, measurement: Measurement) -> None:
        wind = measurement.wind if isinstance(measurement, SwayMeasurement) else None
        picture = self._keeper.keep(measurement.frame, wind)
        self._record(list(history_messages(measurement, picture)), measurement)
        self.retain(latest_message(measurement))
        self._page.measured(measurement)
        self._doubtful.offer(measurement.frame, measurement.doubt)
        self.row_offset_px = measurement.row_offset_px
        if self._config.mqtt.snapshots and time.monotonic() - self._snapshot_at >= SNAPSHOT_EVERY_S:
            self._snapshot_at = time.monotonic()
            self.send_snapshot()

    def alert(self, alert: Alert) -> bool:
        return self._record([alert_message(datetime.now(timezone.utc), alert)])

    def _record(self, messages: list[Message], measurement: Measurement | None = None) -> bool:
        for message in messages:
            if message.topic == "alert":
                self.retain(Message("latest/alert", message.time, message.body))
        state = measurement.state if measurement else None
        config = self._config
        return journal.record(self._store, config.stand, messages, state, config.mqtt.keep_local)

    def show(self, message: Message) -> None:
        self._page.show(message.topic, message.content(self._config.stand))

    def retain(self, message: Message) -> None:
        self.show(message)
        self._publisher.retain(message.topic, message.encode(self._config.stand))

    def send_snapshot(self) -> bool:
        """False while there is no picture yet."""
        if jpeg := self._page.picture():
            self._publisher.retain("latest/snapshot", jpeg)
        return bool(jpeg)

    def close(self) -> None:
        self._keeper.close()
