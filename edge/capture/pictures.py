"""Photos on disk."""

import re
from pathlib import Path

import cv2
import numpy as np

from edge.core.errors import UserError
from edge.core.files import check_size

# Phones save these too. They count as pictures so that a folder's are not silently passed over.
UNREADABLE_SUFFIXES = {".heic", ".heif"}
PICTURE_SUFFIXES = {
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm",
    *UNREADABLE_SUFFIXES,
}  # fmt: skip
MAX_PICTURE_BYTES = 500_000_000


def is_picture(path: Path) -> bool:
    # Names with a leading dot are thumbnails and macOS resource forks.
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def list_pictures(folder: Path) -> list[Path]:
    """The folder's pictures, with 2 before 10."""
    paths = sorted(
        (p for p in folder.iterdir() if is_picture(p) and p.is_file()), key=natural_order
    )
    if not paths:
        raise UserError(f"{folder}: holds no pictures")
    return paths


def _as_bytes(image: np.ndarray) -> np.ndarray:
    """Cameras keep 10, 12 or 14 bits in a 16-bit file, and seldom say which."""
    if image.dtype == np.uint8:
        return image
    image = np.nan_to_num(image, posinf=0).clip(0) if image.dtype.kind == "f" else image
    highest = float(image.max())
    # Floating-point pictures have white at 1, though highlights may pass it.
    whites = [1] if image.dtype.kind == "f" and highest < 16 else []
    whites += [2**bits - 1 for bits in (8, 10, 12, 14, 16) if highest < 2**bits]
    return cv2.convertScaleAbs(image.astype(np.float32), alpha=255 / min(whites, default=highest))


def decode_picture(content: bytes, source: Path) -> np.ndarray:
    """BGR bytes, turned upright as its EXIF data says."""
    try:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
    except cv2.error as error:
        raise UserError(f"{source}: has too many pixels to read") from error
    if image is None and source.suffix.lower() in UNREADABLE_SUFFIXES:
        raise UserError(f"{source}: HEIC cannot be read; export it as JPEG")
    if image is None:
        raise UserError(f"{source}: not a picture, or damaged")
    return _as_bytes(image)


def read_picture(path: Path) -> np.ndarray:
    check_size(path, MAX_PICTURE_BYTES)
    return decode_picture(path.read_bytes(), path)


def as_jpeg_file(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
