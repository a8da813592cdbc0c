"""Results drawn over the pictures they came from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from edge.corn.pipeline import Plant
from edge.images import rescale
from edge.traits import Missing
from edge.wheat.detections import Detections
from edge.wheat.tracks import NO_EAR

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
TRAIL_FRAMES, TRAIL_SHADES = 30, 4
JPEG_PX = 1280
MAX_JPEG_BYTES = 250_000


def _thickness(image: np.ndarray) -> int:
    return max(round(min(image.shape[:2]) / 450), 1)


def _line(image: np.ndarray, px: np.ndarray, colour: Sequence[float]) -> None:
    cv2.polylines(
        image, [(px * 8).round().astype(np.int32)], False, colour, _thickness(image), cv2.LINE_AA, 3
    )


def _dot(image: np.ndarray, px: np.ndarray, colour: Sequence[float], size: int = 2) -> None:
    cv2.circle(
        image, px.round().astype(int).tolist(), size * _thickness(image), colour, -1, cv2.LINE_AA
    )


def draw_plants(image: np.ndarray, plants: Sequence[Plant]) -> np.ndarray:
    canvas, thickness = image.copy(), _thickness(image)
    for plant in plants:
        stem = plant.outline.stem
        _line(canvas, stem.px, WHITE)
        for rank, leaf in enumerate(plant.outline.leaves):
            _line(canvas, leaf.px, PALETTE[rank % len(PALETTE)])
            _dot(canvas, leaf.px[-1], PALETTE[rank % len(PALETTE)])
        if stem.ear_px is not None:
            _dot(canvas, stem.ear_px, PALETTE[2], 4)
        if not isinstance(height := plant.traits["height_mm"], Missing):
            text, place = (
                f"{height:.0f} mm",
                (stem.px[0] + [-25 * thickness, 18 * thickness]).astype(int).tolist(),
            )
            (width, tall), _ = cv2.getTextSize(
                text, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * thickness, thickness
            )
            cv2.rectangle(
                canvas,
                (place[0] - 5, place[1] - tall - 5),
                (place[0] + width + 5, place[1] + 7),
                BLACK,
                -1,
            )
            cv2.putText(
                canvas,
                text,
                place,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.4 * thickness,
                WHITE,
                thickness,
                cv2.LINE_AA,
            )
    return canvas


def draw_boxes(image: np.ndarray, ears: Detections) -> np.ndarray:
    canvas = image.copy()
    for box in ears.boxes.round().astype(int).tolist():
        cv2.rectangle(canvas, box, PALETTE[1], _thickness(image))
    return canvas


def draw_trails(image: np.ndarray, trails: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
    """Each ear's id and its recent path, which is pale at first and deepens toward the present."""
    canvas = image.copy()
    for ear, path in trails:
        colour = np.array(PALETTE[ear % len(PALETTE)])
        cuts = np.linspace(0, len(path) - 1, TRAIL_SHADES + 1).astype(int)
        for shade in range(TRAIL_SHADES):
            paleness = 1 - (shade + 1) / TRAIL_SHADES
            _line(
                canvas,
                path[cuts[shade] : cuts[shade + 1] + 1],
                (colour + (255 - colour) * paleness).tolist(),
            )
        _dot(canvas, path[-1], colour.tolist(), 3)
    return canvas


def draw_recent_trails(
    image: np.ndarray, frames: Iterable[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """From a live tracker's last frames, each as its ids and centres."""
    paths = defaultdict(list)
    for ids, centres in frames:
        for ear, centre in zip(ids.tolist(), centres, strict=True):
            paths[ear].append(centre)
    paths.pop(NO_EAR, None)
    return draw_trails(
        image, ((ear, np.array(path)) for ear, path in paths.items() if len(path) > TRAIL_SHADES)
    )


def as_jpeg(image: np.ndarray) -> bytes:
    """Small enough for a message or a page."""
    scale = min(JPEG_PX / max(image.shape[:2]), 1.0)
    while (
        len(jpeg := cv2.imencode(".jpg", rescale(image, scale), [cv2.IMWRITE_JPEG_QUALITY, 80])[1])
        > MAX_JPEG_BYTES
    ):
        scale *= 0.8
    return jpeg.tobytes()
