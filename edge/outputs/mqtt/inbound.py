"""The two things that the stand listens for: commands, and wind speeds."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from edge.wheat.sway.wind import MAX_WIND_M_S, Wind

MAX_CONTAINERS = 50  # which also bounds their nesting
COMMAND_EVERY_S = 10.0
WIND_EVERY_S, WIND_READINGS = 0.1, 6000


def _decode(payload: bytes) -> Any:
    if payload.count(b"[") + payload.count(b"{") <= MAX_CONTAINERS:
        with suppress(ValueError):
            return json.loads(payload)
    return None


class Commands:
    def __init__(self) -> None:
        self.measure, self.snapshot = threading.Event(), threading.Event()
        self._accepted_at: dict[str, float] = {}

    def receive(self, payload: bytes) -> None:
        content, now = _decode(payload), time.monotonic()
        action = content.get("action") if isinstance(content, dict) else None
        if (
            action in ("measure", "snapshot")
            and now - self._accepted_at.get(action, -np.inf) >= COMMAND_EVERY_S
        ):
            self._accepted_at[action] = now
            getattr(self, action).set()


class WindLog:
    """Readings are timed by their arrival."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._readings: deque[tuple[float, float]] = deque(maxlen=WIND_READINGS)

    def receive(self, payload: bytes) -> None:
        content, now = _decode(payload), time.time()
        speed = content.get(self._field) if isinstance(content, dict) else content
        too_soon = bool(self._readings) and 0 <= now - self._readings[-1][0] < WIND_EVERY_S
        if type(speed) in (int, float) and 0 <= speed <= MAX_WIND_M_S and not too_soon:  # type: ignore[operator]
            self._readings.append((now, speed))  # type: ignore[arg-type]

    def since(self, start: datetime) -> Wind:
        times, speeds = np.array(sorted(self._readings.copy())).reshape(-1, 2).T
        return Wind(times - start.timestamp(), speeds)
