"""The picture behind a stored measurement, with what was found in it then."""

import numpy as np

from edge.capture.frame import Frame
from edge.core.choices import Crop
from edge.outputs.page.latest import stored_at
from edge.outputs.page.scene import Scene
from edge.outputs.report import marks
from edge.outputs.report.marks import Marks
from edge.store.archive import Archive, Body

TRAIL_POINTS = 15  # a second, at the rate of stored trajectories


def _trail(ear: Body) -> np.ndarray:
    """It ends where the ear was in the window's first frame. Old ears have only a mean place."""
    points = [point for point in (ear.get("px") or [])[:TRAIL_POINTS] if point]
    path = np.array(points[::-1] or [(ear["x_px"], ear["y_px"])], float)
    return np.pad(path, ((TRAIL_POINTS - len(path), 0), (0, 0)), "edge")


def stored_marks(archive: Archive, crop: Crop, time: float) -> Marks:
    if crop is Crop.corn:
        return marks.of_skeletons(stored_at(archive, "corn/skeleton", time))
    ears = [ear for part in stored_at(archive, "wheat/trajectories", time) for ear in part["ears"]]
    if not ears:
        return Marks()
    return marks.of_trails(
        np.array([ear["ear"] for ear in ears]), np.array(list(map(_trail, ears)))
    )


def stored_scene(archive: Archive, crop: Crop, frame: Frame) -> Scene:
    found = stored_marks(archive, crop, frame.captured.timestamp())
    return Scene(frame, lambda: found)
