"""Wall-clock time, for what is remembered across restarts."""

HOUR_S, DAY_S = 3600.0, 86400.0
# 1 January 2026. A Jetson with no battery starts in 1970, and stays there until it is synchronised.
EARLIEST_TIME = 1_767_225_600.0


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST_TIME
