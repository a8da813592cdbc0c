"""PSMNet's loss: smooth L1 on the disparity, and cross-entropy on each hourglass's matches."""

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from models.networks.psmnet import STRIDE, StereoPredictions

HOURGLASS_WEIGHTS = (0.5, 0.7, 1.0)
# Wrong matches are the cross-entropy's job; they would swamp the sub-pixel signal here.
MAX_ERROR_PX = 12.0
DISPARITY_WEIGHT = 0.7


def disparity_loss(found: StereoPredictions, true: Tensor) -> Tensor:
    """`true` is (batch, height, width) in pixels, all within the searched range."""
    errors = smooth_l1_loss(found.disparity, true, reduction="none", beta=0.3)
    loss = DISPARITY_WEIGHT * (MAX_ERROR_PX * torch.log1p(errors / MAX_ERROR_PX)).mean()

    # A cell on an edge holds two surfaces, and its target gives each its share.
    pixels = torch.nn.functional.pixel_unshuffle(true[:, None] / STRIDE, STRIDE)
    below, upper_share = pixels.long(), pixels.frac()
    target = torch.zeros_like(found.match_logits[0])
    target.scatter_add_(1, below, 1 - upper_share).scatter_add_(1, below + 1, upper_share)
    for weight, logits in zip(HOURGLASS_WEIGHTS[::-1], found.match_logits[::-1], strict=False):
        loss = loss - weight * (target * logits.log_softmax(1)).sum(1).mean() / STRIDE**2
    return loss
