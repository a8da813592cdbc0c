"""Which picture to give up, so that those left still cover the whole season."""

import math
import statistics
from collections.abc import Sequence

from edge.core.clock import HOUR_S

HALF_DAY_S = 6 * HOUR_S  # of good light; pictures further from a day's middle go first


def _most_crowded(times: Sequence[float], before: float, after: float) -> int:
    fenced = [before, *times, after]
    return min(range(len(times)), key=lambda index: fenced[index + 2] - fenced[index])


def most_expendable(days: Sequence[Sequence[float]]) -> tuple[int, int]:
    """Of days of times, all in order: a day's index, and a time's within it.

    A day's share falls with the root of its age. No day is emptied while another has two.
    """
    # Age is counted in days that have pictures, so a clock that jumps ages nothing.
    surplus = [(len(times) - 1) * math.sqrt(len(days) - index) for index, times in enumerate(days)]
    if not (most := max(surplus)):
        return _most_crowded([times[0] for times in days], -math.inf, math.inf), 0
    day = surplus.index(most)
    middle = statistics.median(days[day])
    return day, _most_crowded(days[day], middle - HALF_DAY_S, middle + HALF_DAY_S)
