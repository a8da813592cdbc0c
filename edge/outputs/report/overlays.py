"""Results drawn over the pictures they came from."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.images import rescale
from edge.outputs.report.marks import Marks, Stroke

JPEG_PX = 1280
MAX_JPEG_BYTES = 250_000
LINES_PER_SIDE = 450  # a line is this share of the picture's shorter side
LETTERS_PER_SIDE, MIN_LETTER_PX = 42, 12
FRACTION_BITS = 3
FAR_PX = 100_000  # OpenCV draws with whole numbers, which a mistyped corner must not overflow


def _draw(canvas: np.ndarray, stroke: Stroke, scale: float) -> None:
    colour = np.array(list(bytes.fromhex(stroke.colour[1:]))[::-1], float)
    colour += (255 - colour) * stroke.paleness
    width = max(round(stroke.width * max(min(canvas.shape[:2]) / LINES_PER_SIDE, 1)), 1)
    lines = (np.asarray(stroke.lines) * scale).clip(-FAR_PX, FAR_PX) * 2**FRACTION_BITS
    fixed_point = list(lines.round().astype(np.int32))
    cv2.polylines(canvas, fixed_point, False, colour.tolist(), width, cv2.LINE_AA, FRACTION_BITS)


@dataclass(frozen=True)
class Overlay:
    image: np.ndarray
    marks: Marks = Marks()  # noqa: RUF009

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def lines(self, longest_px: int | None = None) -> np.ndarray:
        """Without the labels, which a web page sets as text so that they never shrink."""
        scale = min(longest_px / max(self.size), 1.0) if longest_px else 1.0
        canvas = self.image.copy() if scale == 1 else rescale(self.image, scale)
        for stroke in self.marks.strokes:
            _draw(canvas, stroke, scale)
        return canvas

    def lettered(self, longest_px: int | None = None) -> np.ndarray:
        canvas = self.lines(longest_px)
        if self.marks.labels:
            from edge.outputs.report.lettering import paint_labels  # most runs need no font

            size_px = max(min(canvas.shape[:2]) // LETTERS_PER_SIDE, MIN_LETTER_PX)
            paint_labels(canvas, self.marks.labels, len(canvas) / len(self.image), size_px)
        return canvas


def as_jpeg(
    image: np.ndarray, longest_px: int = JPEG_PX, quality: int = 80, max_bytes: int = MAX_JPEG_BYTES
) -> bytes:
    """Small enough for a message or a page."""
    scale = min(longest_px / max(image.shape[:2]), 1.0)
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
    while len(jpeg := cv2.imencode(".jpg", rescale(image, scale), settings)[1]) > max_bytes:
        scale *= 0.8
    return jpeg.tobytes()
