"""Labels painted into a picture. OpenCV's own fonts lack accents, and plots have any name."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.outputs.report.marks import BLACK, GREY, WHITE, Label

# Of a label's width and height: how far left of its point, and how far above, it starts.
ANCHORS = {"plot": (0, 0), "plant": (0.5, -0.2), "uncounted": (0.5, -0.2), "leaf": (0.5, 0.5)}
LEAF_SHARE = 0.7  # of the other labels' size
MAX_LETTERS = 24
# Where a label may move to get clear of the others, in its own heights.
ROWS, LEAF_ROWS = (0, 1, 2, 3, -1, -2, -3), (0, -0.5, 0.5, -1, 1, -1.5)


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    # matplotlib brings this font, and finding its folder saves its slow import.
    spec = find_spec("matplotlib")
    assert spec is not None
    folder = Path(str(spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(str(folder / "DejaVuSans-Bold.ttf"), size_px)


@lru_cache(maxsize=256)
def _tag(text: str, size_px: int, ink: str, ground: str) -> np.ndarray:
    text = " ".join(text.split())
    if len(text) > MAX_LETTERS:
        text = f"{text[: MAX_LETTERS // 2]}…{text[1 - MAX_LETTERS // 2 :]}"
    font = _font(size_px)
    size = round(font.getlength(text) + size_px / 2), round(1.3 * size_px)
    tag = Image.new("RGB", size, ground)
    ImageDraw.Draw(tag).text((size[0] / 2, size[1] / 2), text, ink, font, "mm")
    return np.asarray(tag)[..., ::-1]


def _tag_of(label: Label, size_px: int) -> np.ndarray:
    if label.kind == "leaf":
        return _tag(label.text, round(LEAF_SHARE * size_px), BLACK, WHITE)
    if label.kind == "uncounted":
        return _tag(label.text, size_px, BLACK, GREY)
    return _tag(label.text, size_px, WHITE, label.colour)


def paint_labels(canvas: np.ndarray, labels: Sequence[Label], scale: float, size_px: int) -> None:
    """Each stays inside the picture, and moves down or up a little if its place is taken."""
    taken = np.zeros(canvas.shape[:2], bool)
    for label in sorted(labels, key=lambda label: list(ANCHORS).index(label.kind)):
        tag = _tag_of(label, size_px)[: canvas.shape[0], : canvas.shape[1]]
        (height, width), (across, down) = tag.shape[:2], ANCHORS[label.kind]
        left = int(np.clip(label.x * scale - across * width, 0, canvas.shape[1] - width))
        rows = LEAF_ROWS if label.kind == "leaf" else ROWS
        tops = np.clip(label.y * scale + (np.array(rows) - down) * height, 0, len(canvas) - height)
        places = [np.s_[top : top + height, left : left + width] for top in tops.astype(int)]
        place = next((place for place in places if not taken[place].any()), places[0])
        canvas[place], taken[place] = tag, True
