"""Finds ears in a picture of any size, at the scale where the network sees them best."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from edge.core import timing
from edge.core.images import rescale
from edge.core.tiles import spans
from edge.inference.networks import WHEAT
from edge.inference.runner import Runner
from edge.wheat.detecting.boxes import merge_rows
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections

CLOSE_UP_SHARE, CLOSE_UP_SCALE = 0.7, 0.55
TILE_OVERLAP_PX = 160  # more than the largest ear, so that each lies whole in the tile that owns it
SEAM_PX = 10  # tiles keep ears this far past their seam; merging removes those found twice
USUAL_SHORT_SIDE_PX = 512
BEST_EAR_PX, GOOD_EAR_PX = 38, (25, 56)
UNENLARGED_EAR_PX = 28
PROBE_PX = 640
SURE_EARS, SURE_SCORE = 6, 0.62
OUTSIZED = 2.6
MAX_ENLARGEMENT = 2.0
MAX_WORKING_PIXELS = 50_000_000


def _look(runner: Runner, image: np.ndarray, min_score: float) -> Callable[[], np.ndarray]:
    height, width = image.shape[:2]
    tiles = list(
        product(
            spans(height, WHEAT.max_height, TILE_OVERLAP_PX),
            spans(width, WHEAT.max_width, TILE_OVERLAP_PX),
        )
    )
    runs = [
        runner.submit({"image": WHEAT.as_input(image[y.start : y.stop, x.start : x.stop])})
        for y, x in tiles
    ]

    def rows() -> np.ndarray:
        parts, limits = [], [1, *[width, height] * 2]
        for (y, x), pending in zip(tiles, runs, strict=True):
            found = pending()["ears"]
            found = found[: np.count_nonzero(found[:, 0] >= min_score)]
            found = np.minimum(
                np.maximum(found + np.array([0, *[x.start, y.start] * 2]), 0), limits
            )
            _, left, top, right, bottom = found.T
            owned = x.holds((left + right) / 2, SEAM_PX) & y.holds((top + bottom) / 2, SEAM_PX)
            parts.append(found[owned & (right - left >= 1) & (bottom - top >= 1)])
        return np.concatenate(parts)

    return rows


@timing.stage(timing.RESIZING)
def start_detecting(
    runner: Runner, image: np.ndarray, min_score: float, close_up: bool = False, twice: bool = False
) -> Callable[[], Detections]:
    """Its result waits for the ears, best first, of a picture that is at its working scale.

    `twice` adds a look at the picture turned round, which a photo has time for and a video has not.
    """
    plain = _look(runner, image, min_score)
    turned = _look(runner, cv2.flip(image, -1), min_score) if twice else None
    # In a close-up, the nearest ears are several times the size of the rest.
    far = _look(runner, rescale(image, CLOSE_UP_SCALE), min_score) if close_up else None

    @timing.stage("boxes")
    def finish() -> Detections:
        looks = [plain()]
        if turned:
            looks.append(rows := turned())
            rows[:, 1:] = np.tile(image.shape[1::-1], 2) - rows[:, [3, 4, 1, 2]]
        if far:
            rows = far() / [1, *[CLOSE_UP_SCALE] * 4]
            looks.append(rows[(rows[:, 3:] - rows[:, 1:3]).prod(1) > GOOD_EAR_PX[1] ** 2])
        ears = merge_rows(np.concatenate(looks), min_score)
        sizes, sure = ears.sizes_px, np.count_nonzero(ears.scores >= MIN_EAR_SCORE)
        if close_up or sure < SURE_EARS:
            return ears
        # Among distant ears, a doubtful box several times their size is a bough or a tuft.
        usual = np.sort(sizes[:sure])[sure // 2]
        return ears[(sizes <= OUTSIZED * usual) | (ears.scores >= SURE_SCORE)]

    return finish


def is_close_up(image: np.ndarray, scale: float) -> bool:
    return scale < CLOSE_UP_SHARE * usual_scale(*image.shape[:2])


def usual_scale(height: int, width: int) -> float:
    return min(USUAL_SHORT_SIDE_PX / min(height, width), 1.0)


def _probe(runner: Runner, image: np.ndarray, scale: float) -> tuple[float, float]:
    """How sure the network is of its best ears in the middle of the picture, and their size."""
    top, left = (np.maximum(np.array(image.shape[:2]) - PROBE_PX / scale, 0) / 2).astype(int)
    middle = image[top : image.shape[0] - top, left : image.shape[1] - left]
    ears = start_detecting(runner, rescale(middle, scale), MIN_EAR_SCORE)()
    if not len(ears):
        return 0.0, BEST_EAR_PX
    return float(ears.scores[:SURE_EARS].sum() / SURE_EARS), float(np.median(ears.sizes_px))


def working_scale(runner: Runner, image: np.ndarray) -> float:
    height, width = image.shape[:2]
    largest = min(MAX_ENLARGEMENT, (MAX_WORKING_PIXELS / (height * width)) ** 0.5)
    scale = usual_scale(height, width)
    sureness, ear_px = _probe(runner, image, scale)
    if sureness < SURE_SCORE:
        others = [
            s
            for s in scale * np.array([0.35, 0.6, 2, 4])
            if s <= largest and s * min(height, width) > 64
        ]
        for other in others:
            # Any scale finds something in clutter, so another must be clearly better.
            if (probed := _probe(runner, image, other))[0] > max(sureness + 0.1, MIN_EAR_SCORE):
                scale, (sureness, ear_px) = other, probed
    as_usual = scale == usual_scale(height, width) and GOOD_EAR_PX[0] <= ear_px <= GOOD_EAR_PX[1]
    # At too large a scale the network boxes parts of ears, so one step does not go far enough.
    for _ in range(0 if as_usual else 3):
        if sureness < MIN_EAR_SCORE:
            break
        scale = min(scale * BEST_EAR_PX / ear_px, largest)
        sureness, ear_px = _probe(runner, image, scale)
    # Enlarging costs by area, and is not worth it for ears that are already large enough.
    return 1.0 if scale > 1 and ear_px / scale >= UNENLARGED_EAR_PX else float(scale)


def find_ears(runner: Runner, photo: np.ndarray, min_score: float) -> Detections:
    scale = working_scale(runner, photo)
    scaled, close_up = rescale(photo, scale), is_close_up(photo, scale)
    return start_detecting(runner, scaled, min_score, close_up, twice=True)().scaled(1 / scale)
