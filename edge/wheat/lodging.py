"""Notices a canopy that goes down and stays down."""

import numpy as np
from pydantic import BaseModel

from edge.core import clock
from edge.core.alerts import newly_true
from edge.core.clock import HOUR_S

MEMORY_S = 72 * HOUR_S
READING_EVERY_S = 300.0
MIN_WINDOWS = 3
STAYS_DOWN_S = HOUR_S  # a squall or a shower presses a crop down for less
MIN_DROP_MM = 200.0


class CanopyHistory(BaseModel):
    """Stored between runs."""

    standing: list[tuple[float, float]] = []  # Unix time and level
    down_since: float | None = None
    windows_down: int = 0
    raised: list[str] = []

    def observe(self, time: float, level_mm: float) -> float | None:
        """The drop in millimetres, at the moment when it has lasted long enough to report."""
        if not clock.is_set(time):
            return None
        levels = [level for _, level in self.standing]
        drop = float(np.median(levels)) - level_mm if len(levels) >= MIN_WINDOWS else 0.0
        if drop < MIN_DROP_MM:
            self.down_since, self.windows_down = None, 0
            self.standing = [
                (then, level) for then, level in self.standing if 0 <= time - then < MEMORY_S
            ]
            if not self.standing or time - self.standing[-1][0] >= READING_EVERY_S:
                self.standing.append((time, level_mm))
        else:
            self.down_since = time if self.down_since is None else self.down_since
            self.windows_down += 1
        lasting = self.down_since is not None and time - self.down_since >= STAYS_DOWN_S
        return (
            drop
            if newly_true(self.raised, "lodging", lasting and self.windows_down >= MIN_WINDOWS)
            else None
        )
