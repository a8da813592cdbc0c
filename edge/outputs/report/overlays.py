"""Results drawn over the pictures they came from."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from edge.core.images import rescale
from edge.core.traits import Missing
from edge.corn.plants import Plant
from edge.wheat.detecting.detections import Detections
from edge.wheat.tracking.tracks import earlier_places
from edge.wheat.tracking.window import TrackedFrame

# Okabe and Ito's colours, as BGR, without the green that would vanish in a crop.
PALETTE = [
    (0, 159, 230),
    (233, 180, 86),
    (66, 228, 240),
    (167, 121, 204),
    (0, 94, 213),
    (178, 114, 0),
]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
TRAIL_SHADES = 4
JPEG_PX = 1280
MAX_JPEG_BYTES = 250_000


def _thickness(image: np.ndarray) -> int:
    return max(round(min(image.shape[:2]) / 450), 1)


def _lines(image: np.ndarray, lines: np.ndarray, colour: Sequence[float]) -> None:
    fixed_point = list((lines * 8).round().astype(np.int32))
    cv2.polylines(image, fixed_point, False, colour, _thickness(image), cv2.LINE_AA, 3)


def _dot(image: np.ndarray, px: np.ndarray, colour: Sequence[float], size: int = 2) -> None:
    cv2.circle(
        image, px.round().astype(int).tolist(), size * _thickness(image), colour, -1, cv2.LINE_AA
    )


def _label(image: np.ndarray, text: str, under_px: np.ndarray) -> None:
    font, thickness = (cv2.FONT_HERSHEY_SIMPLEX, 0.4 * _thickness(image)), _thickness(image)
    (width, height), _ = cv2.getTextSize(text, *font, thickness)
    left, base = int(under_px[0] - width / 2), int(under_px[1] + 18 * thickness)
    cv2.rectangle(image, (left - 5, base - height - 5), (left + width + 5, base + 7), BLACK, -1)
    cv2.putText(image, text, (left, base), *font, WHITE, thickness, cv2.LINE_AA)


def draw_plants(image: np.ndarray, plants: Sequence[Plant]) -> np.ndarray:
    canvas = image.copy()
    for plant in plants:
        stem = plant.outline.stem
        _lines(canvas, stem.px[None], WHITE)
        for rank, leaf in enumerate(plant.outline.leaves):
            _lines(canvas, leaf.px[None], PALETTE[rank % len(PALETTE)])
            _dot(canvas, leaf.px[-1], PALETTE[rank % len(PALETTE)])
        if stem.ear_px is not None:
            _dot(canvas, stem.ear_px, PALETTE[2], 4)
        if not isinstance(height := plant.traits["height_mm"], Missing):
            _label(canvas, f"{height:.0f} mm", stem.px[0])
    return canvas


def draw_boxes(image: np.ndarray, ears: Detections) -> np.ndarray:
    canvas = image.copy()
    for box in ears.boxes.round().astype(int).tolist():
        cv2.rectangle(canvas, box, PALETTE[1], _thickness(image))
    return canvas


def draw_trails(image: np.ndarray, ears: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """`paths` is (ears, frames, 2). Each is pale at first, and deepens toward the present."""
    canvas = image.copy()
    cuts = np.linspace(0, paths.shape[1] - 1, TRAIL_SHADES + 1).astype(int)
    for index, colour in enumerate(np.array(PALETTE)):
        own = paths[ears % len(PALETTE) == index]
        for shade, (start, stop) in enumerate(pairwise(cuts), 1):
            paleness = 1 - shade / TRAIL_SHADES
            _lines(canvas, own[:, start : stop + 1], (colour + (255 - colour) * paleness).tolist())
        for spot in own[:, -1]:
            _dot(canvas, spot, colour.tolist(), 3)
    return canvas


def draw_recent_trails(image: np.ndarray, frames: Sequence[TrackedFrame]) -> np.ndarray:
    ears = frames[-1].ids
    path, sightings = [frames[-1].ears.centres_px], np.zeros(len(ears))
    for earlier in frames[-2::-1]:
        now, before = earlier_places(ears, earlier.ids)
        path.append(path[-1].copy())
        path[-1][now] = earlier.ears.centres_px[before]
        sightings[now] += 1
    followed = sightings >= TRAIL_SHADES
    return draw_trails(image, ears[followed], np.stack(path[::-1], 1)[followed])


def as_jpeg(image: np.ndarray) -> bytes:
    """Small enough for a message or a page."""
    scale = min(JPEG_PX / max(image.shape[:2]), 1.0)
    while (
        len(jpeg := cv2.imencode(".jpg", rescale(image, scale), [cv2.IMWRITE_JPEG_QUALITY, 80])[1])
        > MAX_JPEG_BYTES
    ):
        scale *= 0.8
    return jpeg.tobytes()
