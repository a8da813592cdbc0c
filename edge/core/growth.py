"""How fast a height is rising."""

from collections.abc import Iterable

import numpy as np

from edge.core.clock import DAY_S, HOUR_S
from edge.core.traits import Missing, Value

GROWTH_SPAN_S = 3 * DAY_S  # long enough for a day's growth to outweigh the noise
MIN_GROWTH_SPAN_S = 20 * HOUR_S  # so that morning is not compared with evening alone
READING_EVERY_S = HOUR_S / 2  # keeps the stored state small
MIN_READINGS = 6  # so that two bad ones are outvoted
LONGEST_STEP_S = 2 * DAY_S  # a longer gap is an outage or a jump of the clock, which look alike
NO_SEASON = Missing("growth needs a season of measurements")


def growth_mm_day(
    heights: Iterable[tuple[float, float]], least_span_s: float = MIN_GROWTH_SPAN_S
) -> Value:
    """`heights` are Unix times and millimetres."""
    times, heights_mm = np.array(list(heights)).reshape(-1, 2).T
    if len(gaps := np.flatnonzero(np.diff(times) > LONGEST_STEP_S)):
        times, heights_mm = times[gaps[-1] + 1 :], heights_mm[gaps[-1] + 1 :]
    if len(times) < MIN_READINGS or np.ptp(times) < least_span_s:
        return Missing("measured for less than a day")
    # Theil and Sen's slope. SciPy's would add a sixth of a second to every start.
    spans, rises = np.subtract.outer(times, times), np.subtract.outer(heights_mm, heights_mm)
    return float(np.median(rises[spans > 0] / spans[spans > 0])) * DAY_S
