"""What a season's daily values say, each with a 90% interval. docs/season.md gives the methods."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, special

from edge.core.traits import Missing
from edge.trial.smoothing import likely_curves

MIN_DAYS = 6
OUTLIER_SHARE = 0.1  # of the season's highest value: a day so far from its neighbours is dropped
FALLEN_SHARE = 0.9  # of the peak: what follows a fall below this is lodging, drying or harvest
LEVEL_SHARE = 0.97  # of the top, for a week: growth has ended
WEEK_DAYS, MOST_LEVEL_DAYS = 7, 21
SLOWED_SHARE = 0.8  # of the fastest growth: it must have been this slow before, and again after
MOST_CORRELATION = 0.8  # between the errors of one day and the next; more cannot be estimated
FULL_HEADING_SHARE = 0.85  # counts scatter more than heights
NINETY_PERCENT = 1.645  # standard deviations
MOST_MARGIN = 0.25  # a share this far from a half is clear, however the days scatter
MIN_NEW_LEAVES = 2
MIN_EARS = 5  # fewer may be leaves and weeds

TOO_FEW = Missing(f"measured on fewer than {MIN_DAYS} days")
STILL_GROWING = Missing("the height has not been level for a week")
NO_PEAK = Missing("growth was not seen both to quicken and to slow")
NO_NEW_LEAVES = Missing(f"fewer than {MIN_NEW_LEAVES} new leaves were seen")
STILL_HEADING = Missing("the number of ears has not been level for a week")
NO_EARS = Missing(f"fewer than {MIN_EARS} ears were seen")
BEFORE, AFTER = Missing("it came before the first days"), Missing("it had not come by the last day")


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _running_median(values: np.ndarray) -> np.ndarray:
    return ndimage.median_filter(values, 5 if len(values) >= 20 else 3, mode="nearest")


def _until_fall(
    days: np.ndarray, values: np.ndarray, fallen_share: float = FALLEN_SHARE
) -> tuple[np.ndarray, np.ndarray]:
    """The days up to any lasting fall after the peak, without stray ones."""
    if len(days) < MIN_DAYS:
        return days, values
    smooth = _running_median(values)
    fallen = (days > days[smooth.argmax()]) & (smooth < fallen_share * smooth.max())
    kept = (fallen.cumsum() == 0) & (np.abs(values - smooth) <= OUTLIER_SHARE * smooth.max())
    return days[kept], values[kept]


def _fit(
    model: Callable[..., np.ndarray],
    values: np.ndarray,
    start: Sequence[float],
) -> list[Estimate]:
    fit = optimize.least_squares(lambda guess: model(*guess) - values, start, x_scale="jac")
    errors, freedom = fit.fun, max(len(values) - len(start), 1)
    squares = max(errors @ errors, 1e-12)
    # A spell of weather, or a curve of the wrong shape, makes neighbouring days err alike.
    # The fit itself hides some of that, the more so the fewer the days.
    alike = errors[1:] @ errors[:-1] / squares + (1 + len(start)) / len(values)
    alike = np.clip(alike, 0, MOST_CORRELATION)
    variance = squares / freedom * (1 + alike) / (1 - alike)
    spreads = np.sqrt(variance * (np.linalg.pinv(fit.jac) ** 2).sum(1))
    margins = special.stdtrit(freedom, 0.95) * spreads
    return [Estimate(x, x - margin, x + margin) for x, margin in zip(fit.x, margins, strict=True)]


def _level_days(days: np.ndarray, values: np.ndarray, share: float) -> np.ndarray | None:
    """Which days lie on the plateau, if there is one."""
    smooth = _running_median(values)
    top = np.median(values[np.abs(days - days[smooth.argmax()]) <= WEEK_DAYS / 2])
    first = days[smooth >= share * min(top, smooth.max())][0]
    level = (days >= first) & ((days <= first + MOST_LEVEL_DAYS) | ((days >= first).cumsum() <= 3))
    return level if level.sum() >= 3 and np.ptp(days[level]) >= WEEK_DAYS else None


def final_height(days: np.ndarray, heights: np.ndarray) -> Estimate | Missing:
    days, heights = _until_fall(days, heights)
    if len(days) < MIN_DAYS:
        return TOO_FEW
    if (level := _level_days(days, heights, LEVEL_SHARE)) is None:
        return STILL_GROWING
    days, heights = days[level], heights[level]
    (mean,) = _fit(lambda height: np.full(len(days), height), heights, [heights[-1]])
    # Whatever growth is left would add about as much again as the last week did.
    creep = max(np.polyfit(days - days[0], heights, 1)[0], 0) * WEEK_DAYS
    return mean._replace(high=mean.high + creep)


def fastest_growth(days: np.ndarray, heights: np.ndarray) -> tuple[Estimate, Estimate] | Missing:
    """The rate over the fastest week, and that week's middle."""
    days, heights = _until_fall(days, heights)
    if len(days) < MIN_DAYS:
        return TOO_FEW
    if heights[0] >= FALLEN_SHARE * heights.max() or np.ptp(days) < 2 * WEEK_DAYS:
        return NO_PEAK
    best, likely = likely_curves(days, heights)
    curves = np.vstack([best, likely])
    weekly = (curves[:, WEEK_DAYS:] - curves[:, :-WEEK_DAYS]) / WEEK_DAYS
    if max(weekly[0, [0, -1]]) > SLOWED_SHARE * weekly[0].max():
        return NO_PEAK

    def estimate(values: np.ndarray) -> Estimate:
        low, high = np.quantile(values[1:], [0.05, 0.95])
        return Estimate(values[0], min(low, values[0]), max(high, values[0]))

    return estimate(weekly.max(1)), estimate(days[0] + weekly.argmax(1) + WEEK_DAYS / 2)


def leaf_rate(days: np.ndarray, counts: np.ndarray) -> Estimate | Missing:
    """The slope of a line that turns level when the last leaf is out."""
    if len(days) < MIN_DAYS:
        return TOO_FEW
    # Old leaves die, so the count says nothing once it has peaked.
    smooth = _running_median(counts)
    rising = days <= days[smooth.argmax()] + WEEK_DAYS
    since, counts = days[rising] - days[0], counts[rising]
    if smooth.max() - smooth[0] < MIN_NEW_LEAVES or len(since) < MIN_DAYS:
        return NO_NEW_LEAVES
    ends = since[2:]
    end = ends[np.argmax([np.corrcoef(np.minimum(since, end), counts)[0, 1] for end in ends])]
    return _fit(
        lambda first, rate, end: first + rate * np.minimum(since, end), counts, (0, 1, end)
    )[1]


def half_way(days: np.ndarray, shares: np.ndarray) -> Estimate | Missing:
    """When a share passes a half. The interval runs from a day clearly below to one above."""
    if len(days) < MIN_DAYS:
        return TOO_FEW
    smooth = _running_median(shares)
    # The first day after the split that leaves least on the wrong side.
    after = int(np.r_[0, np.cumsum(smooth - 0.5 + 1e-6)].argmin())
    if after in (0, len(days)):
        return AFTER if after else BEFORE
    # Second differences have six times the variance of a day's error. Days before the first
    # ear or tassel have none, and would hide it.
    bends = np.diff(shares, 2)[smooth[1:-1] > 0]
    margin = min(NINETY_PERCENT * np.sqrt(bends @ bends / max(6 * len(bends), 1)), MOST_MARGIN)
    below = np.flatnonzero(smooth[:after] < 0.5 - margin)
    above = after + np.flatnonzero(smooth[after:] > 0.5 + margin)
    if not len(below):
        return BEFORE
    if not len(above):
        return AFTER
    around = slice(after - 1, after + 1)
    return Estimate(np.interp(0.5, smooth[around], days[around]), days[below[-1]], days[above[0]])


def half_tasselling(days: np.ndarray, shares: np.ndarray) -> Estimate | Missing:
    # Tassels dry and break, and the days after that would outvote the days with them.
    end = len(shares) - int(_running_median(shares)[::-1].argmax()) if len(shares) else 0
    return half_way(days[: max(end, MIN_DAYS)], shares[: max(end, MIN_DAYS)])


def half_heading(days: np.ndarray, ears: np.ndarray) -> Estimate | Missing:
    """When half of the final number of ears can be seen."""
    days, ears = _until_fall(days, ears, 0.5)
    if len(days) < MIN_DAYS:
        return TOO_FEW
    if (level := _level_days(days, ears, FULL_HEADING_SHARE)) is None:
        return STILL_HEADING
    if (final := np.median(ears[level])) < MIN_EARS:
        return NO_EARS
    return half_way(days, ears / final)
