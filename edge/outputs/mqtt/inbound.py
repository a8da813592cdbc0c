"""The two things that the stand listens for: commands, and wind speeds."""

import json
import logging
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from edge.core.choices import WindUnit
from edge.formats.wind_readings import as_wind, in_m_s, parse_reading
from edge.wheat.sway.wind import Wind

log = logging.getLogger(__name__)

MAX_CONTAINERS = 50  # which also bounds their nesting
COMMAND_EVERY_S = 10.0
WIND_EVERY_S, WIND_READINGS = 0.1, 6000
MAX_READING_BYTES, WARN_EVERY_S = 80, 3600.0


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

    def __init__(self, field: str, unit: WindUnit = WindUnit.m_s) -> None:
        self._field, self._unit = field, unit
        self._readings: deque[tuple[float, float]] = deque(maxlen=WIND_READINGS)
        self._warned_at = -np.inf
        self.rejected = 0

    def receive(self, payload: bytes) -> None:
        now = time.time()
        if self._readings and 0 <= now - self._readings[-1][0] < WIND_EVERY_S:
            return
        if (speed := self._speed(payload)) is not None:
            self._readings.append((now, speed))
            return
        self.rejected += 1
        if time.monotonic() - self._warned_at >= WARN_EVERY_S:
            self._warned_at = time.monotonic()
            log.warning(
                "wheat.wind_topic: %d messages held no speed, alone or under %r; the last: %r",
                self.rejected,
                self._field,
                payload[:MAX_READING_BYTES],
            )

    def _speed(self, payload: bytes) -> float | None:
        content = _decode(payload)
        if content is None:
            content = payload.decode(errors="replace")
        elif isinstance(content, dict):
            content = content.get(self._field)
        with suppress(ValueError):
            if len(text := str(content)) <= MAX_READING_BYTES:
                value, unit = parse_reading(text)
                return in_m_s(value, unit or self._unit)
        return None

    def since(self, start: datetime) -> Wind:
        return as_wind(list(self._readings.copy())).after(start.timestamp())
