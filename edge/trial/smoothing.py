"""The growth curves that fit a plot's daily heights, with no shape assumed (Gaussian process)."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

# Each combination counts by how likely it makes the heights.
BEND_DAYS = (10, 14, 20, 28, 40)  # over which growth changes its pace
ERROR_SHARES = (0.002, 0.005, 0.01, 0.02, 0.04, 0.08)  # of the top
SPELL_DAYS = (0.7, 2)  # for which errors stay alike
ERROR_FLOOR_SHARE = 0.2  # of the largest day's error
STRAY_SPREADS = 4.0  # a day this many standard deviations from what the others say is dropped
CURVES = 400


def _alike(days: np.ndarray, others: np.ndarray, bend_days: float) -> np.ndarray:
    # Matern's 7/2, which lets growth end more abruptly than a squared exponential does.
    apart = np.sqrt(7) * np.abs(days[:, None] - others) / (2 * bend_days)
    return (1 + apart + 0.4 * apart**2 + apart**3 / 15) * np.exp(-apart)


class _Fit(NamedTuple):
    misfit: float  # minus the logarithm of its likelihood
    bend_days: float
    covariance: np.ndarray
    kept: np.ndarray  # which days


def _fits(days: np.ndarray, shares: np.ndarray, sizes: np.ndarray) -> Iterator[_Fit]:
    """A stray day would pass for noise or a spurt, so each combination may drop its worst."""
    apart = np.abs(days[:, None] - days)
    growth = {bend: _alike(days, days, bend) for bend in BEND_DAYS}
    errors = [np.outer(sizes, sizes) * np.exp(-apart / spell) for spell in SPELL_DAYS]
    for bend, share, error in product(BEND_DAYS, ERROR_SHARES, errors):
        covariance = growth[bend] + share**2 * error
        lower = np.linalg.cholesky(covariance)
        whitening = linalg.lapack.dtrtri(lower, lower=True)[0]
        whitened = whitening @ shares
        # Each day's squared distance from what the others predict, in standard deviations.
        surprises = (whitened @ whitening) ** 2 / (whitening**2).sum(0)
        excused = max(surprises.max() - STRAY_SPREADS**2, 0)
        misfit = (whitened @ whitened - excused) / 2 + np.log(lower.diagonal()).sum()
        yield _Fit(misfit, bend, covariance, (surprises < surprises.max()) | (excused == 0))


def likely_curves(days: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best curve, and many that fit too; on every day from the first to the last.

    They fan out where days are missing. The same heights always give the same curves.
    """
    middle, spread = (heights.max() + heights.min()) / 2, np.ptp(heights) / 2
    shares = (heights - middle) / spread
    grown = heights / heights.max()
    # Errors may grow with the plant, or be alike all season, or shrink once it has a clear top.
    patterns = np.maximum([grown, np.ones(len(days)), 1 - grown**8], ERROR_FLOOR_SHARE)
    fits = [
        fit for sizes in patterns for fit in _fits(days, shares, sizes * heights.max() / spread)
    ]
    counts = (CURVES * special.softmax([-fit.misfit for fit in fits])).round().astype(int)
    every_day, rng = np.arange(days[0], days[-1] + 1), np.random.default_rng(0)
    best, likely = np.zeros(len(every_day)), []
    for fit, count in zip(fits, counts, strict=True):
        if not count:
            continue
        across = _alike(days[fit.kept], every_day, fit.bend_days)
        weights = np.linalg.solve(fit.covariance[fit.kept][:, fit.kept], across)
        doubt = _alike(every_day, every_day, fit.bend_days) - across.T @ weights
        doubt += 1e-9 * np.eye(len(every_day))  # against rounding
        mean = shares[fit.kept] @ weights
        best += mean * count / counts.sum()
        likely.append(rng.multivariate_normal(mean, doubt, count, method="cholesky"))
    return middle + spread * best, middle + spread * np.vstack(likely)
