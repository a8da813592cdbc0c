"""One plot's canopy over the past days: its growth, and whether it has gone down."""

import numpy as np
from pydantic import BaseModel

from edge.core.alerts import CONFIRMATIONS
from edge.core.clock import HOUR_S
from edge.core.growth import GROWTH_SPAN_S, READING_EVERY_S

STAYS_DOWN_S = HOUR_S  # a squall or a shower presses a crop down for less
MIN_DROP_MM = 200.0  # several times what wind and noise do
OUT_OF_SIGHT = -np.inf  # the level of a plot in which nothing stands

Readings = list[tuple[float, float]]  # Unix time and millimetres


def _with(readings: Readings, time: float, value_mm: float) -> Readings:
    recent = [(then, mm) for then, mm in readings if 0 <= time - then < GROWTH_SPAN_S]
    is_due = not recent or time - recent[-1][0] >= READING_EVERY_S
    return [*recent, (time, value_mm)] if is_due else recent


class CanopyHistory(BaseModel):
    """Stored between runs."""

    standing: Readings = []  # levels above the camera, which need no soil
    heights: Readings = []
    down_since: float | None = None
    windows_down: int = 0

    def observe(self, time: float, level_mm: float, height_mm: float | None) -> float | None:
        """The drop in millimetres, at the moment when it has lasted long enough to report."""
        if height_mm is not None:
            self.heights = _with(self.heights, time, height_mm)
        levels = [level for _, level in self.standing]
        drop_mm = float(np.median(levels)) - level_mm if len(levels) >= CONFIRMATIONS else 0.0
        if drop_mm < MIN_DROP_MM:
            self.down_since, self.windows_down = None, 0
            if level_mm != OUT_OF_SIGHT:
                self.standing = _with(self.standing, time, level_mm)
            return None
        self.down_since = min(self.down_since or time, time)
        self.windows_down += 1
        if time - self.down_since < STAYS_DOWN_S or self.windows_down < CONFIRMATIONS:
            return None
        # What it does next, rising or falling again, counts from where it lies now.
        self.standing, self.heights, self.down_since, self.windows_down = [], [], None, 0
        return drop_mm
