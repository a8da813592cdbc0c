"""Wheat photos with YOLO text labels: DATA/images/NAME.ext and DATA/labels/NAME.txt."""

from pathlib import Path

import numpy as np

from edge.capture.pictures import list_pictures, read_picture
from edge.errors import UserError
from models.data.wheat import WheatPicture


def _read_boxes(path: Path, size: tuple[int, ...]) -> np.ndarray:
    boxes = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        try:
            _, x, y, width, height = map(float, line.split())
        except ValueError:
            raise UserError(f"{path}, line {number}: expected class, x, y, width, height") from None
        if not all(0 <= value <= 1 for value in (x, y, width, height)):
            raise UserError(f"{path}, line {number}: values must be shares of the picture, 0 to 1")
        boxes.append([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
    return np.array(boxes).reshape(-1, 4) * (size * 2)


def read_yolo_folder(folder: Path) -> list[WheatPicture]:
    pictures = []
    for path in list_pictures(folder / "images"):
        image = read_picture(path)
        boxes = _read_boxes(folder / "labels" / f"{path.stem}.txt", image.shape[1::-1])
        pictures.append(WheatPicture(image, boxes))
    return pictures
