"""When a frame reached the computer, which is some time before Python is handed it."""

import time
from datetime import datetime, timedelta, timezone

MAX_AGE_S = 0.5  # longer than a driver queues frames, so an older stamp means a clock that jumped
LEAST_STEP_S = 0.001


class ArrivalClock:
    """The delay varies with the load, and would show as noise in the spectra."""

    def __init__(self) -> None:
        self._last_s = 0.0

    def stamp(self, age_s: float) -> tuple[float, datetime]:
        """The arrival, on the monotonic clock and in UTC, of a frame that is `age_s` old."""
        age_s = age_s if 0 <= age_s < MAX_AGE_S else 0.0
        self._last_s = max(time.monotonic() - age_s, self._last_s + LEAST_STEP_S)
        return self._last_s, datetime.now(timezone.utc) - timedelta(seconds=age_s)
