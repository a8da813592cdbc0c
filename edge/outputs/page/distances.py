"""How far away each part of the picture is, for choosing a plot's range of distances."""

from typing import Any

import numpy as np

from edge.canopy.cloud import NEAREST_MM, point_cloud
from edge.capture.frame import Frame

CELLS = 96  # along the picture's longer side: four pixels each on a phone
EVERY_NTH_POINT = 3  # more would only slow the projection
MIN_CELL_POINTS = 3


def distance_grid(frame: Frame) -> dict[str, Any]:
    """Rows of cells, each with its median distance in centimetres, or 0 where none is known."""
    if frame.rig is None or frame.right is None:
        return {"missing": frame.no_depth.reason}
    cell_px = max(frame.size) / CELLS
    columns, rows = np.ceil(np.array(frame.size) / cell_px).astype(int)
    grid = np.zeros(rows * columns, int)
    points = point_cloud(frame.eyes(), frame.rig.rectified, NEAREST_MM)[::EVERY_NTH_POINT].copy()
    if len(points):
        px = frame.rig.left.project(points)
        inside = ((px >= 0) & (px < frame.size)).all(1)
        cells, distances = (px[inside] // cell_px).astype(int) @ (1, columns), points[inside, 2]
        order = np.lexsort((distances, cells))
        filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
        medians = distances[order][starts + counts // 2]
        grid[filled] = np.where(counts >= MIN_CELL_POINTS, (medians / 10).round(), 0)
    return {"cell_px": cell_px, "rows_cm": grid.reshape(rows, columns).tolist()}
