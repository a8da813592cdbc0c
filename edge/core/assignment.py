"""One-to-one matching: of a few things by a table of costs, and of many among nearby pairs."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import cKDTree

MAX_DENSE_CELLS = 40_000  # up to here, the sparse solver's set-up costs more than it saves
TIE_MARGIN = 1e-3


def cheapest_pairs(costs: np.ndarray, limit: float) -> dict[int, int]:
    """Each row's column, among the pairs that cost less than the limit."""
    pairs = zip(*linear_sum_assignment(np.minimum(costs, limit)), strict=True)
    return {int(row): int(column) for row, column in pairs if costs[row, column] < limit}


def quick_tree(points: np.ndarray) -> cKDTree:
    """For one query, so built as fast as can be."""
    return cKDTree(points, 24, compact_nodes=False, balanced_tree=False)


def nearest(points: np.ndarray, others: np.ndarray, most: int) -> np.ndarray:
    """(points, most) indices of each point's nearest others; fewer when there are fewer others."""
    return quick_tree(others).query(points, min(most, len(others)))[1].reshape(len(points), -1)


def nearby_pairs(
    points: np.ndarray, others: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same as index pairs, ordered by point."""
    around = nearest(points, others, most)
    return np.arange(len(points)).repeat(around.shape[1]), around.ravel()


def best_pairs(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Indices of the pairs with the largest total gain that use no row or column twice."""
    pairs = np.flatnonzero(gains > 0)
    rows, columns, gains = rows[pairs], columns[pairs], gains[pairs]
    # A pair that gains more than all its rivals together is in the best answer. The margin
    # keeps rounding from letting both sides of a tie pass.
    row_totals, column_totals = np.bincount(rows, gains), np.bincount(columns, gains)
    rivals = row_totals[rows] + column_totals[columns] - 2 * gains
    best = gains > rivals * (1 + TIE_MARGIN)
    row_totals[rows[best]] = column_totals[columns[best]] = 0
    contested = np.flatnonzero(row_totals[rows] * column_totals[columns])
    if len(contested):
        rows, columns = _renumbered(rows[contested]), _renumbered(columns[contested])
        best[contested] = _partners(rows, columns, gains[contested])[rows] == columns
    return pairs[best]


def _renumbered(indices: np.ndarray) -> np.ndarray:
    return (np.bincount(indices) > 0).cumsum()[indices] - 1


def _partners(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each row's column. One that it was not offered stands for staying unmatched."""
    height, width = rows.max() + 1, columns.max() + 1
    if height * width <= MAX_DENSE_CELLS:
        table = np.zeros((height, max(height, width)))
        table[rows, columns] = -gains
        return linear_sum_assignment(table)[1]
    spare, ceiling = np.arange(height), gains.max() + 1
    # Whole numbers, because the solver can cycle forever on rounding errors.
    costs = np.round(1000 * np.concatenate([ceiling - gains, np.full(height, ceiling)]))
    graph = csr_matrix(
        (costs, (np.concatenate([rows, spare]), np.concatenate([columns, width + spare])))
    )
    return min_weight_full_bipartite_matching(graph)[1]
