"""Which picture to give up, so that those left still cover the whole season."""

import math
from collections.abc import Mapping, Sequence

from edge.core.clock import HOUR_S

HALF_DAY_S = 6 * HOUR_S  # of good light; pictures further from noon go first


def _most_crowded(times: Sequence[float], before: float, after: float) -> int:
    fenced = [before, *times, after]
    return min(range(len(times)), key=lambda index: fenced[index + 2] - fenced[index])


def most_expendable(days: Mapping[float, Sequence[float]]) -> tuple[float, int]:
    """Given each day's noon and its pictures' rising times: a noon, and a time's index.

    A day's share falls with the root of its age. No day is emptied while another has two.
    """
    noons = sorted(days, reverse=True)
    # Age is counted in days that have pictures, so a clock that jumps ages nothing.
    surplus = {noon: (len(days[noon]) - 1) * math.sqrt(age) for age, noon in enumerate(noons, 1)}
    noon = max(noons, key=surplus.__getitem__)
    if surplus[noon]:
        return noon, _most_crowded(days[noon], noon - HALF_DAY_S, noon + HALF_DAY_S)
    noons.reverse()
    return noons[_most_crowded(noons, -math.inf, math.inf)], 0
