"""Reports how the stand is doing, from a thread of its own so that no reading delays a frame."""

import logging
import shutil
import sqlite3
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from edge.core import host
from edge.core.alerts import Alert
from edge.core.config import Config
from edge.outputs.messages.bodies import Message
from edge.outputs.mqtt.publisher import Publisher
from edge.stand.sink import StandSink
from edge.store.database import Store

log = logging.getLogger(__name__)

REPORT_EVERY_S = 10.0
ANNOUNCE_LOSS_EVERY_S = 3600.0


@dataclass
class Vitals:
    """Written by the daemon's loop."""

    backend: str | None = None
    fault: str | None = None  # why the daemon stopped
    camera: str = "starting"
    camera_fault: str | None = None
    frames: int = 0
    dropped_frames: int = 0
    rejected_frames: int = 0
    measurements: int = 0
    last_frame_at: float | None = None
    started_at: float = field(default_factory=time.monotonic)


class HealthReporter:
    def __init__(
        self, config: Config, vitals: Vitals, store: Store, publisher: Publisher, sink: StandSink
    ) -> None:
        self._vitals, self._store, self._publisher = vitals, store, publisher
        self._config, self._sink = config, sink
        self._publish_at, self._announced_clashes = 0.0, 0
        self._rate_from = time.monotonic(), 0
        self._announced_loss, self._announced_at = store.dropped_unsent(), -ANNOUNCE_LOSS_EVERY_S
        self._announced_damage: Path | None = None
        self._wake, self._stopping = threading.Event(), False
        publisher.clash.on_clash = self.report_soon  # so that the other stand hears of it too
        self._thread = threading.Thread(target=self._run, name="health", daemon=True)
        self._thread.start()

    def report_soon(self) -> None:
        self._wake.set()

    def close(self) -> None:
        """After one last report."""
        self._stopping = True
        self._wake.set()
        self._thread.join(0.5)

    def _run(self) -> None:
        last = False
        while not last:
            is_news = self._wake.wait(REPORT_EVERY_S)
            if is_news:
                self._wake.clear()
            last = self._stopping
            try:
                self._announce_losses()
                self._announce_clash()
                self._report(is_news)
            except (OSError, sqlite3.Error) as error:
                log.error("health cannot be reported: %s", error)

    def _announce_losses(self) -> None:
        store, now = self._store, time.monotonic()
        if store.damaged_file != self._announced_damage:
            self._announced_damage = store.damaged_file
            text = f"The store was damaged, and is kept as {store.damaged_file}"
            self._sink.alert(Alert("store_damaged", text))
        lost = store.dropped_unsent() - self._announced_loss
        if lost > 0 and now - self._announced_at >= ANNOUNCE_LOSS_EVERY_S:
            self._announced_at = now
            if self._sink.alert(
                Alert("messages_dropped", f"{lost} unsent messages were dropped for lack of space")
            ):
                self._announced_loss += lost

    def _announce_clash(self) -> None:
        if (clashes := self._publisher.clash.clashes) > self._announced_clashes:
            self._announced_clashes = clashes
            text = (
                f"Another stand on this broker is also named {self._config.stand}, so their "
                "results and sequence numbers are mixed. Change `stand` in one configuration"
            )
            log.error("%s", text)
            self._sink.alert(Alert("name_clash", text))

    def _report(self, is_news: bool) -> None:
        vitals, store, now = self._vitals, self._store, time.monotonic()
        (since, frames), self._rate_from = self._rate_from, (now, vitals.frames)
        body = {
            **{name: value for name, value in vars(vitals).items() if not name.endswith("_at")},
            "row_offset_px": self._sink.row_offset_px,
            "frames_per_s": round((vitals.frames - frames) / max(now - since, 1e-3), 1),
            "frame_age_s": vitals.last_frame_at and round(now - vitals.last_frame_at, 1),
            "uptime_s": round(now - vitals.started_at),
            "broker_fault": self._publisher.fault,
            "store_fault": store.fault,
            "backlog": store.backlog(),
            "dropped_messages": store.dropped_unsent(),
            "disk_free_mb": shutil.disk_usage(store.directory).free // 10**6,
            "memory_mb": round(host.resident_mb()),
            "temperature_c": host.hottest_c(),
            "clock_synchronised": host.clock_is_synchronised(),
        }
        message = Message("health", datetime.now(timezone.utc), body)
        if is_news or now >= self._publish_at:
            self._publish_at = now + self._config.mqtt.health_every_s - REPORT_EVERY_S / 2
            self._sink.retain(message)
        else:
            self._sink.show(message)
