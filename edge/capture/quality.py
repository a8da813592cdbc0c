"""Recognises frames that must give no measurement."""

import cv2
import numpy as np

from edge.capture.frame import Frame
from edge.core import timing
from edge.core.images import rescale

THUMBNAIL_ROWS = 90
DARK_LEVEL, MIN_LIT_SHARE = 30, 0.01
DIM_LEVEL, BRIGHTENED_LEVEL = 80, 200  # ears start to be missed when the highlights are dimmer
CLOSER_ROWS, SHARP_LEVELS, MIN_PLANT_SHARE = 360, 40, 0.0002  # a seedling 5% of the picture tall
MIN_DETAIL = 6  # in grey levels of curvature, at the sharpest half percent of the picture
MAGENTA_SHARE, MAGENTA_RATIO = 0.6, 1.5
TORN_RATIO, TORN_LEVELS = 2.0, 12.0
SWAPPED_RATIO = 0.5
MAX_SUSPECTS = 3  # a view that stays changed is the new view
COMPARABLE_S = 1.0

DARK, FOGGED, FROZEN, MAGENTA, TORN = "dark", "fogged", "frozen", "magenta", "torn"


def reason_for(fault: str) -> str:
    return f"the picture is {fault}"


def _thumbnail(image: np.ndarray) -> np.ndarray:
    # Single pixels and not means, so that a live sensor's noise still shows.
    step = max(len(image) // THUMBNAIL_ROWS, 1)
    size = max(image.shape[1] // step, 1), len(image) // step
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / max(mask.size, 1)


def gain_for(image: np.ndarray) -> float:
    """What an underexposed picture must be multiplied by, for the networks to see all of it."""
    levels = _thumbnail(image).max(2)
    if _share(levels > DIM_LEVEL) >= MIN_LIT_SHARE:
        return 1.0
    highest = float(np.quantile(levels, 1 - MIN_LIT_SHARE))
    # A picture that is darker still passed the checks for a small, well lit plant on black.
    return BRIGHTENED_LEVEL / highest if highest > DARK_LEVEL else 1.0


def _shows_small_plant(image: np.ndarray) -> bool:
    """Whether a plain or black picture holds something sharp, in the colours of a plant."""
    small = rescale(image, min(CLOSER_ROWS / len(image), 1))
    blue, green, red = cv2.split(small.astype(np.int16))
    # From green to straw, which leaves out lamps, the moon and a camera's own captions.
    coloured = (green > DIM_LEVEL / 2) & (green > 1.25 * blue) & (green > 0.75 * red)
    kernel = np.ones((3, 3), np.uint8)
    sharp = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, kernel).max(2) >= SHARP_LEVELS
    return _share(coloured & sharp) >= MIN_PLANT_SHARE


def _row_changes(before: list[np.ndarray], after: list[np.ndarray]) -> np.ndarray:
    """(eyes, rows) of mean differences."""
    changes = [eye.reshape(len(eye), -1) for eye in map(cv2.absdiff, before, after)]
    return np.array([cv2.reduce(eye, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0] for eye in changes])


def _is_torn(changes: np.ndarray, usual: np.ndarray) -> bool:
    """Whether the rows on just one side of a sharp line changed far more than they usually do."""
    if len(changes) < 12:
        return False
    excess = changes - TORN_RATIO * usual
    line = 3 + int(np.abs(np.diff(changes))[2:-2].argmax())
    if abs(changes[line] - changes[line - 1]) <= TORN_LEVELS / 2:
        return False
    low, high = sorted((np.median(excess[:line]), np.median(excess[line:])))
    return bool(low < TORN_LEVELS / 4 and high > TORN_LEVELS)


class FrameInspector:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._last: np.ndarray | None = None
        self._good_s = -np.inf
        self._good_eyes: list[np.ndarray] = []
        self._usual: np.ndarray | None = None  # each row's recent largest change between frames
        self._suspects = 0

    @timing.stage("frame checks")
    def fault(self, frame: Frame) -> str | None:
        left = _thumbnail(frame.left)
        last, self._last = self._last, left
        grey = cv2.cvtColor(left, cv2.COLOR_BGR2GRAY)
        blue, green, red = cv2.split(left)
        is_dark = _share(grey > DARK_LEVEL) < MIN_LIT_SHARE
        if is_dark and not _shows_small_plant(frame.left):
            return DARK
        magenta = np.minimum(blue, red) > cv2.convertScaleAbs(green, None, MAGENTA_RATIO, 10)
        if _share(magenta) > MAGENTA_SHARE:
            return MAGENTA
        soft = cv2.blur(grey, (2, 2)).astype(np.int16)
        is_plain = _share(np.abs(np.diff(soft, 2, axis=1)) >= MIN_DETAIL) < 0.005
        if is_plain and not _shows_small_plant(frame.left):
            return FOGGED
        # A video codec may repeat a frame exactly; a sensor never does.
        if self._live and last is not None and np.array_equal(last, left):
            return FROZEN
        if frame.time_s is None:
            return None
        eyes = [left] if frame.right is None else [left, _thumbnail(frame.right)]
        return None if self._follows(frame.time_s, eyes) else TORN

    def _follows(self, time_s: float, eyes: list[np.ndarray]) -> bool:
        """Whether this frame could come after the last good one."""
        old, changes = self._good_eyes, None
        is_same_size = [eye.shape for eye in old] == [eye.shape for eye in eyes]
        if is_same_size and 0 < time_s - self._good_s < COMPARABLE_S:
            changes = _row_changes(old, eyes)
            crossed = changes if len(eyes) == 1 else _row_changes(old[::-1], eyes)
            swapped = crossed.sum() < SWAPPED_RATIO * changes.sum()
            torn = self._usual is not None and any(map(_is_torn, changes, self._usual))
            if (swapped or torn) and self._suspects < MAX_SUSPECTS:
                self._suspects += 1
                return False
        if changes is not None and self._usual is not None:
            changes = np.maximum(changes, 0.95 * self._usual)
        self._good_s, self._good_eyes, self._usual, self._suspects = time_s, eyes, changes, 0
        return True
