"""One-to-one matching among nearby pairs, in time that grows with the number of pairs."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree


def nearby_pairs(
    points: np.ndarray, others: np.ndarray, most: int, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs of each point with its `most` nearest others within reach, ordered by point."""
    _, nearest = KDTree(others, balanced_tree=False).query(
        points, range(1, most + 1), distance_upper_bound=reach
    )
    rows, ranks = np.nonzero(nearest < len(others))
    return rows, nearest[rows, ranks]


def best_pairs(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Indices of the pairs with the largest total gain that use no row or column twice."""
    worthwhile = np.flatnonzero(gains > 0)
    if not len(worthwhile):
        return worthwhile
    rows, columns, gains = rows[worthwhile], columns[worthwhile], gains[worthwhile]
    # Each row gets a spare column of its own, which stands for staying unmatched.
    height, width, ceiling = rows.max() + 1, columns.max() + 1, gains.max() + 1
    spare = np.arange(height)
    # Whole numbers, because the solver can cycle forever on rounding errors.
    costs = np.round(1000 * np.concatenate([ceiling - gains, np.full(height, ceiling)]))
    graph = csr_matrix(
        (costs, (np.concatenate([rows, spare]), np.concatenate([columns, width + spare])))
    )
    return worthwhile[min_weight_full_bipartite_matching(graph)[1][rows] == columns]
