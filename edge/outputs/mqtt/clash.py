"""Notices another stand under this one's name, by the health reports that it sends."""

import math
import time
from collections import deque
from collections.abc import Callable

CLEARED_AFTER_S = 3600.0
REMEMBERED_REPORTS = 100  # MQTT 3.1.1 sends ours back too, and on a slow link late


class ClashWatch:
    def __init__(self) -> None:
        self._sent: deque[bytes] = deque(maxlen=REMEMBERED_REPORTS)
        self._heard_at = -math.inf
        self.clashes = 0  # each counts once, until it has cleared
        self.on_clash: Callable[[], None] = lambda: None

    def sent(self, report: bytes) -> None:
        self._sent.append(report)

    def receive(self, report: bytes) -> None:
        if b"cropstand.health." in report and report not in self._sent:
            before, self._heard_at = self._heard_at, time.monotonic()
            if self._heard_at - before > CLEARED_AFTER_S:
                self.clashes += 1
                self.on_clash()
