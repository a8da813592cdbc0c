"""Wall-clock time, for what is remembered across restarts."""

import math
from datetime import date, datetime, time, timezone

HOUR_S, DAY_S = 3600.0, 86400.0
# 1 January 2026. A Jetson with no battery starts in 1970, and stays there until it is synchronised.
EARLIEST_TIME = 1_767_225_600.0


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST_TIME


def day_range(first: date | None, last: date | None) -> tuple[float, float]:
    """From the start of the first day to the end of the last, in UTC."""

    def midnight(day: date) -> float:
        return datetime.combine(day, time(), timezone.utc).timestamp()

    return midnight(first) if first else -math.inf, midnight(last) + DAY_S if last else math.inf
