"""The wheat detector's loss, with task-aligned assignment (Feng et al. 2021)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from models.losses.boxes import BoxLoss, iou
from models.networks.yolov3 import EarPredictions

CELLS_PER_EAR = 8
BOX_WEIGHT = 4.0
EMPTY_WEIGHT = 2.0  # an ear reported where there is no wheat is worse than one too many


@torch.no_grad()
def _assign(found: EarPredictions, true: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, the box it should predict and the score it should give (0: background)."""
    x, y, _, _, strides = found.priors.T.contiguous()
    boxes = true[:, :, None]  # (batch, ears, 1, 4) against (rows, ...)
    # An ear narrower than a cell still needs a cell.
    left, top, right, bottom = boxes.unbind(-1)
    across = (2 * x - (left + right)).abs() <= (right - left).maximum(strides)
    down = (2 * y - (top + bottom)).abs() <= (bottom - top).maximum(strides)
    overlap = iou(found.boxes.mT.contiguous().mT[:, None], boxes) * (across & down)
    fitness = found.objectness.sigmoid().sqrt()[:, None] * overlap.square().square()
    chosen = fitness >= fitness.topk(CELLS_PER_EAR).values[..., -1:]
    owner = (overlap * chosen).max(1, keepdim=True).indices
    fitness = fitness * torch.zeros_like(chosen).scatter(1, owner, True) * chosen
    score = fitness / fitness.amax(2, keepdim=True).clamp(min=1e-12) * overlap.amax(2, keepdim=True)
    return true.gather(1, owner.mT.expand(-1, -1, 4)), score.amax(1)


def ear_loss(found: EarPredictions, true: dict[str, Tensor], box_loss: BoxLoss) -> Tensor:
    """`true` is a batch from WheatBatches, whose boxes are padded with some of no area."""
    true_boxes = true["boxes"]
    if not true_boxes.is_cuda:  # only a CUDA graph needs the padding
        true_boxes = true_boxes[:, : int(true_boxes.any(2).sum(1).max()) + 1]
    boxes, score = _assign(found, true_boxes)
    weight = torch.where(true_boxes.flatten(1).any(1, keepdim=True), 1, EMPTY_WEIGHT)
    objectness = binary_cross_entropy_with_logits(found.objectness, score, weight, reduction="sum")
    per_row = BOX_WEIGHT * box_loss(found.boxes, boxes, true["images"].shape[1:3])
    per_row = per_row + softplus(-found.ear_class)
    return (objectness + (per_row * score).sum()) / score.sum().clamp(min=1)
