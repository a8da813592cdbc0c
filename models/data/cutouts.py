"""Real ears, cut out of boxed photos by Segment Anything 2 (Ravi et al. 2024) and stood upright."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from edge.capture.pictures import list_pictures
from edge.core.errors import UserError

SEGMENTER, SEGMENTER_PX = "facebook/sam2.1-hiera-tiny", 1024
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
EARS_PER_PHOTO = 16  # the longest; shorter ones point at the camera or are partly hidden
MIN_ASPECT, MIN_FILL = 2.4, 0.58  # of an ear that lies lengthwise, whole, in its tightest box
MARGIN_PX = 4


def upright(image: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
    """The masked ear as BGRA with its long axis vertical, if it is whole and seen lengthwise."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    centre, (width, length), angle = cv2.minAreaRect(outline)
    if width > length:
        width, length, angle = length, width, angle + 90
    if length <= MIN_ASPECT * width or cv2.contourArea(outline) <= MIN_FILL * width * length:
        return None
    alpha = cv2.drawContours(np.zeros_like(mask), [outline], 0, (255,), cv2.FILLED)
    size = np.array([width, length], int) + MARGIN_PX
    turn = cv2.getRotationMatrix2D(centre, angle, 1)
    turn[:, 2] += size / 2 - centre
    return cv2.warpAffine(np.dstack([image, alpha]), turn, size.tolist())


def _segmenter() -> Any:
    try:
        from transformers import Sam2Model
    except ImportError as error:
        raise UserError("cutting ears out needs: pip install transformers") from error
    return Sam2Model.from_pretrained(SEGMENTER).eval()


def cut_ears(photos: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[np.ndarray]:
    """Each photo comes with its ears' left, top, right and bottom."""
    segmenter = _segmenter()
    for photo, boxes in photos:
        scale = SEGMENTER_PX / max(photo.shape)
        image = cv2.warpAffine(
            photo, np.eye(2, 3) * scale, (SEGMENTER_PX,) * 2, flags=cv2.INTER_CUBIC
        )
        far_corner = np.tile(photo.shape[1::-1], 2) - MARGIN_PX
        boxes = boxes[((boxes > MARGIN_PX) & (boxes < far_corner)).all(1)] * scale
        boxes = boxes[np.argsort(-np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T))[:EARS_PER_PHOTO]]
        if not len(boxes):
            continue
        pixels = torch.tensor((image[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD)
        fast = torch.cpu._is_avx512_bf16_supported()
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, fast):
            masks = segmenter(
                pixel_values=pixels.permute(2, 0, 1)[None].float(),
                input_boxes=torch.tensor(boxes).float()[None],
                multimask_output=False,
            ).pred_masks[0, :, 0]
        ears = (
            upright(image, (cv2.resize(logits, image.shape[1::-1]) > 0).astype(np.uint8))
            for logits in masks.float().numpy()
        )
        yield from (ear for ear in ears if ear is not None)


def write_cutouts(ears: Iterable[np.ndarray], folder: Path) -> int:
    if any(folder.glob("*.png")):
        raise UserError(f"{folder}: already holds pictures; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    count = 0
    for count, ear in enumerate(ears, 1):
        (folder / f"{count:05}.png").write_bytes(cv2.imencode(".png", ear)[1].tobytes())
    return count


def read_cutouts(folder: Path) -> list[np.ndarray]:
    ears = []
    for path in list_pictures(folder):
        ear = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if ear is None or ear.shape[2:] != (4,) or ear.dtype != np.uint8:
            raise UserError(f"{path}: not a cut-out, which is an 8-bit picture with transparency")
        ears.append(ear)
    return ears
