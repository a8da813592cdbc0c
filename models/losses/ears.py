"""The wheat detector's loss, with task-aligned assignment (Feng et al. 2021)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from models.losses.boxes import ciou_loss, iou
from models.networks.yolov3 import EarPredictions

CELLS_PER_EAR = 8
BOX_WEIGHT = 4.0


@torch.no_grad()
def _assign(found: EarPredictions, true: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, the box it should predict and the score it should give (0: background)."""
    centres, strides = found.priors[:, :2], found.priors[:, 4:]
    boxes = true[:, :, None]  # (batch, ears, 1, 4) against (rows, ...)
    # An ear narrower than a cell still needs a cell.
    reach = torch.maximum(boxes[..., 2:] - boxes[..., :2], strides) / 2
    inside = ((centres - (boxes[..., :2] + boxes[..., 2:]) / 2).abs() <= reach).all(-1)
    overlap = iou(found.boxes[:, None], boxes) * inside
    fitness = found.objectness.sigmoid().sqrt()[:, None] * overlap**4
    chosen = fitness >= fitness.topk(CELLS_PER_EAR).values[..., -1:]
    owner = (overlap * chosen).argmax(1, keepdim=True)
    fitness = fitness * torch.zeros_like(chosen).scatter(1, owner, True) * chosen
    score = fitness / fitness.amax(2, keepdim=True).clamp(min=1e-12) * overlap.amax(2, keepdim=True)
    return true.gather(1, owner.mT.expand(-1, -1, 4)), score.amax(1)


def ear_loss(found: EarPredictions, true_boxes: Tensor) -> Tensor:
    """`true_boxes` is (batch, ears, 4), padded with boxes of no area."""
    boxes, score = _assign(found, true_boxes)
    on_ear = score > 0
    objectness = binary_cross_entropy_with_logits(found.objectness, score, reduction="sum")
    per_ear = BOX_WEIGHT * ciou_loss(found.boxes[on_ear], boxes[on_ear])
    per_ear = per_ear + softplus(-found.ear_class[on_ear])
    return (objectness + (per_ear * score[on_ear]).sum()) / score.sum().clamp(min=1)
