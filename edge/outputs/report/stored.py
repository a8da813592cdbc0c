"""What a store holds of one measurement, and its marks for the kept picture."""

import numpy as np

from edge.core.choices import Crop
from edge.outputs.report import marks
from edge.outputs.report.marks import Marks
from edge.store.archive import Archive, Body

SAME_TIME_S = 0.002  # a message's time is cut to milliseconds
TRAIL_POINTS = 15  # a second, at the rate of stored trajectories


def stored_at(archive: Archive, topic: str, time: float) -> list[Body]:
    return list(archive.between(topic, time - SAME_TIME_S, time + SAME_TIME_S))


def _trail(ear: Body) -> np.ndarray:
    """It ends where the ear was in the window's first frame. Old ears have only a mean place."""
    points = [point for point in (ear.get("px") or [])[:TRAIL_POINTS] if point]
    path = np.array(points[::-1] or [(ear["x_px"], ear["y_px"])], float)
    return np.pad(path, ((TRAIL_POINTS - len(path), 0), (0, 0)), "edge")


def stored_marks(archive: Archive, crop: Crop, time: float) -> Marks:
    if crop is Crop.corn:
        return marks.of_skeletons(stored_at(archive, "corn/skeleton", time))
    ears = [ear for part in stored_at(archive, "wheat/trajectories", time) for ear in part["ears"]]
    ears = [ear for ear in ears if ear.get("px") or ear["x_px"] is not None]
    if not ears:
        return Marks()
    numbers = np.array([ear["ear"] for ear in ears])
    return marks.of_trails(numbers, np.array(list(map(_trail, ears))))
