"""Wall-clock time, for what is remembered across restarts."""

import math
from datetime import date, datetime, time, tzinfo

HOUR_S, DAY_S = 3600.0, 86400.0
# 1 January 2026. A Jetson with no battery starts in 1970, and stays there until it is synchronised.
EARLIEST_TIME = 1_767_225_600.0


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST_TIME


def day_range(first: date | None, last: date | None, zone: tzinfo | None) -> tuple[float, float]:
    """From the start of the first day to the end of the last. No zone means the computer's."""

    start = datetime.combine(first, time.min, zone).timestamp() if first else -math.inf
    return start, datetime.combine(last, time.max, zone).timestamp() if last else math.inf
