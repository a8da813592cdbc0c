"""The ears of a single photo, which has time for more passes of the network than a video frame."""

from dataclasses import replace

import numpy as np

from edge.core.images import rescale
from edge.inference.runner import Runner
from edge.wheat.detecting.boxes import merge_rows
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE, Detections
from edge.wheat.detecting.detector import start_pass
from edge.wheat.detecting.scale import usual_scale, working_scale

# Zooms, with one of the detector's MIRRORS each. Near and far ears differ in size.
PASSES = ((0.58, 0), (0.75, 1), (1.0, 0), (1.15, 2), (1.3, 3), (1.5, 1))
# In an unfamiliar view every ear scores lower, so scores are raised until the best is as usual.
PLAIN_EAR_SCORE, MAX_SCORE_GAIN = 0.85, 1.25


def find_ears(runner: Runner, photo: np.ndarray, min_score: float) -> Detections:
    """A photo that shows no wheat has no ears, unless `min_score` asks for doubtful ones."""
    scale = working_scale(runner, photo)
    if scale is None and min_score >= MIN_PHOTO_SCORE:
        return Detections.none()
    most_gain = MAX_SCORE_GAIN if scale else 1
    scale = scale or usual_scale(*photo.shape[:2])
    floor = min_score / 2  # a doubtful box can still back a sure one
    started = [
        (start_pass(runner, rescale(photo, scale * zoom), floor, mirror), scale * zoom)
        for zoom, mirror in PASSES
    ]
    passes = [rows() / [1, *[factor] * 4] for rows, factor in started]
    ears = merge_rows(np.concatenate(passes), min_score / most_gain, len(PASSES))
    gain = np.clip(PLAIN_EAR_SCORE / ears.scores.max(initial=1e-6), 1, most_gain)
    return replace(ears, scores=gain * ears.scores)[gain * ears.scores >= min_score]
