"""Pairs plants or leaves one to one, between frames or between days."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def cheapest_pairs(costs: np.ndarray, limit: float) -> dict[int, int]:
    """Each row's column, among the pairs that cost less than the limit."""
    pairs = zip(*linear_sum_assignment(np.minimum(costs, limit)), strict=True)
    return {int(row): int(column) for row, column in pairs if costs[row, column] < limit}
