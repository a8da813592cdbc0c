"""SlimPose's loss. Every cell on an organ predicts all of it, and says how sure it is."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from edge.corn import keypoints
from models.losses.boxes import mpdiou_loss
from models.networks.slimpose import OrganPredictions

OBJECTNESS_WEIGHT = 8.0
# Ears cover few pixels, and would otherwise never be worth learning.
MAP_WEIGHTS = (10.0, 10.0, 50.0, 150.0)
BOX_WEIGHT = 0.3
CLASS_WEIGHT = 0.7
POINT_WEIGHT = 1.5
# A stem with no ear learns this error for it, which the pipeline reads as "no ear".
ABSENT_ERROR_PX = 100.0
POINT_IMPORTANCE = (3.0, 5.0, 1.5, 2.5, 0.3, 0.3, 3.0) + (1.0,) * len(keypoints.INNER)


def _point_loss(found: Tensor, log_spreads: Tensor, true: Tensor, is_leaf: Tensor) -> Tensor:
    present = ~true[..., 0].isnan()
    misses = found - true.nan_to_num()
    ends, inner = misses.split([keypoints.INNER[0], len(keypoints.INNER)], 1)
    forward = normalize(torch.gradient(true[:, keypoints.INNER[0] :], dim=1)[0], dim=-1)
    inner = inner - (1 - keypoints.SLIDE_SHARE) * (inner * forward).sum(-1, keepdim=True) * forward
    errors = (torch.cat([ends, inner], 1).square().sum(-1) + 0.25).sqrt()
    errors = torch.where(present, errors, ABSENT_ERROR_PX)

    weights = present * found.new_tensor(POINT_IMPORTANCE)
    weights[:, keypoints.EAR] = ~is_leaf
    # The likelihood alone neglects far points, which grouping needs (Seitzer et al. 2022).
    balance = ((log_spreads.detach() - 2) * 0.3).exp()
    likelihood = errors * (-log_spreads).exp() + log_spreads
    return (likelihood * balance * weights).sum(1) / weights.sum(1)


def organ_loss(found: OrganPredictions, true: dict[str, Tensor]) -> Tensor:
    """`true` is a batch from CornBatches."""
    on_organ = true["objectness"] > 0
    weights = true["objectness"][on_organ]
    height, width = true["images"].shape[1:3]
    is_leaf, map_weights = true["is_leaf"], weights.new_tensor(MAP_WEIGHTS)[:, None, None]
    per_row = (
        BOX_WEIGHT * mpdiou_loss(found.boxes[on_organ], true["boxes"], (width, height))
        + CLASS_WEIGHT
        * binary_cross_entropy_with_logits(
            found.is_leaf[on_organ], is_leaf.float(), reduction="none"
        )
        + POINT_WEIGHT
        * _point_loss(found.points[on_organ], found.log_spreads[on_organ], true["points"], is_leaf)
    )
    return (
        (per_row * weights).sum() / weights.sum().clamp(min=1)
        + OBJECTNESS_WEIGHT * binary_cross_entropy_with_logits(found.objectness, true["objectness"])
        + keypoints.MAP_COUNT
        * binary_cross_entropy_with_logits(found.ridges, true["ridges"] / 255, map_weights)
    )
