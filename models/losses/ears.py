"""The wheat detector's loss, with task-aligned assignment (Feng et al. 2021)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from models.losses.boxes import BoxLoss, iou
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


def ear_loss(found: EarPredictions, true: dict[str, Tensor], box_loss: BoxLoss) -> Tensor:
    """`true` is a batch from WheatBatches, whose boxes are padded with some of no area."""
    true_boxes = true["boxes"]
    if not true_boxes.is_cuda:  # only a CUDA graph needs the padding
        true_boxes = true_boxes[:, : int(true_boxes.any(2).sum(1).max()) + 1]
    boxes, score = _assign(found, true_boxes)
    objectness = binary_cross_entropy_with_logits(found.objectness, score, reduction="sum")
    per_row = BOX_WEIGHT * box_loss(found.boxes, boxes, true["images"].shape[1:3])
    per_row = per_row + softplus(-found.ear_class)
    return (objectness + (per_row * score).sum()) / score.sum().clamp(min=1)
