"""Recognises frames that must give no measurement."""

import cv2
import numpy as np

from edge.capture.frame import Frame

THUMBNAIL_ROWS = 90
DARK_LEVEL = 30
MIN_DETAIL = 6  # grey levels between neighbours, at the sharpest half percent of the picture
MAGENTA_SHARE, MAGENTA_RATIO = 0.6, 1.5
TORN_RATIO, TORN_LEVELS = 6.0, 12.0
SWAPPED_RATIO = 0.5
MAX_SUSPECTS = 3  # a view that stays changed is the new view
COMPARABLE_S = 1.0

DARK, FOGGED, FROZEN, MAGENTA, TORN = "dark", "fogged", "frozen", "magenta", "torn"


def _thumbnail(image: np.ndarray) -> np.ndarray:
    # Single pixels and not means, so that a live sensor's noise still shows.
    step = max(len(image) // THUMBNAIL_ROWS, 1)
    return np.ascontiguousarray(image[::step, ::step])


def _is_torn(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether rows on one side of a sharp line changed wholly, and those on the other did not."""
    changes = cv2.absdiff(before, after).reshape(len(after), -1).mean(1)
    if len(changes) < 12:
        return False
    line = 3 + int(np.abs(np.diff(changes))[2:-2].argmax())
    low, high = sorted((np.median(changes[:line]), np.median(changes[line:])))
    step = abs(changes[line] - changes[line - 1])
    return bool(high > TORN_RATIO * low + TORN_LEVELS and step > (high - low) / 2)


class FrameInspector:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._last: np.ndarray | None = None
        self._good: tuple[float, np.ndarray, np.ndarray | None] | None = None
        self._suspects = 0

    def fault(self, frame: Frame) -> str | None:
        left = _thumbnail(frame.left)
        last, self._last = self._last, left
        grey = cv2.cvtColor(left, cv2.COLOR_BGR2GRAY)
        blue, green, red = np.moveaxis(left.astype(np.float32), 2, 0)
        if (grey > DARK_LEVEL).mean() < 0.01:
            return DARK
        if (np.minimum(blue, red) > MAGENTA_RATIO * green + 10).mean() > MAGENTA_SHARE:
            return MAGENTA
        soft = cv2.blur(grey, (2, 2)).astype(np.int16)
        if (np.abs(np.diff(soft, axis=1)) >= MIN_DETAIL).mean() < 0.005:
            return FOGGED
        # A video codec may repeat a frame exactly; a sensor never does.
        if self._live and last is not None and np.array_equal(last, left):
            return FROZEN
        if frame.time_s is None:
            return None
        right = None if frame.right is None else _thumbnail(frame.right)
        if self._breaks_with_the_last(frame.time_s, left, right) and self._suspects < MAX_SUSPECTS:
            self._suspects += 1
            return TORN
        self._good, self._suspects = (frame.time_s, left, right), 0
        return None

    def _breaks_with_the_last(
        self, time_s: float, left: np.ndarray, right: np.ndarray | None
    ) -> bool:
        if self._good is None:
            return False
        then_s, old_left, old_right = self._good
        if not 0 < time_s - then_s < COMPARABLE_S or old_left.shape != left.shape:
            return False
        if right is None or old_right is None:
            return _is_torn(old_left, left)
        swapped = cv2.norm(left, old_right, cv2.NORM_L1) < SWAPPED_RATIO * cv2.norm(
            left, old_left, cv2.NORM_L1
        )
        return swapped or _is_torn(old_left, left) or _is_torn(old_right, right)
