"""The ears of a single photo, which has time for more passes of the network than a video frame."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.core.images import rescale
from edge.inference.runner import Runner
from edge.wheat.detecting.boxes import merge_rows
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE, Detections
from edge.wheat.detecting.detector import start_pass
from edge.wheat.detecting.scale import usual_scale, working_scale

# Zoom, and whether x and y are mirrored. Near and far ears differ in size, and so do the errors.
PASSES = (
    (0.58, False, False),
    (0.75, True, False),
    (1.0, False, False),
    (1.15, False, True),
    (1.3, True, True),
    (1.5, True, False),
)
# In an unfamiliar view every ear scores lower, so scores are raised until the best is as usual.
PLAIN_EAR_SCORE, MAX_SCORE_GAIN = 0.85, 1.25


def _start_mirrored(
    runner: Runner, photo: np.ndarray, scale: float, mirrored: list[bool], min_score: float
) -> Callable[[], np.ndarray]:
    """Its result waits for the network's rows, in the photo's own pixels."""
    step_x, step_y = (-1 if axis else 1 for axis in mirrored)
    image = rescale(photo, scale)[::step_y, ::step_x]
    pending = start_pass(runner, image, min_score)

    def finish() -> np.ndarray:
        rows = pending()
        corners = rows[:, 1:].reshape(-1, 2, 2)
        corners = np.where(mirrored, image.shape[1::-1] - corners[:, ::-1], corners)
        return np.c_[rows[:, 0], corners.reshape(-1, 4) / scale]

    return finish


def find_ears(runner: Runner, photo: np.ndarray, min_score: float) -> Detections:
    """A photo that shows no wheat has no ears, unless `min_score` asks for doubtful ones."""
    scale = working_scale(runner, photo)
    if scale is None and min_score >= MIN_PHOTO_SCORE:
        return Detections.none()
    most_gain = MAX_SCORE_GAIN if scale else 1
    scale = scale or usual_scale(*photo.shape[:2])
    floor = min_score / 2  # a doubtful box can still back a sure one
    started = [
        _start_mirrored(runner, photo, scale * zoom, mirrored, floor) for zoom, *mirrored in PASSES
    ]
    ears = merge_rows(
        np.concatenate([rows() for rows in started]), min_score / most_gain, len(PASSES)
    )
    gain = np.clip(PLAIN_EAR_SCORE / ears.scores.max(initial=1e-6), 1, most_gain)
    return replace(ears, scores=gain * ears.scores)[gain * ears.scores >= min_score]
