"""SlimPose's loss. Every cell on an organ predicts all of it, and says how sure it is."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from edge.corn.detecting import keypoints
from models.data.corn_targets import RIDGE_TOP
from models.losses.boxes import BoxLoss
from models.networks.blocks import constant
from models.networks.slimpose import OrganPredictions

MAX_ORGAN_SHARE = 0.35  # of a batch's rows
OBJECTNESS_WEIGHT = 8.0
# Ears and points cover few pixels, and would otherwise never be worth learning.
MAP_WEIGHTS = (25.0, 12.0, 50.0, 150.0, 25.0, 80.0, 80.0, 30.0)
BOX_WEIGHT = 0.3
CLASS_WEIGHT = 0.7
POINT_WEIGHT = 1.5
# A stem with no ear learns this error for it, which the pipeline reads as "no ear".
ABSENT_ERROR_PX = 100.0
POINT_IMPORTANCE = (3.0, 5.0, 1.5, 2.5, 0.3, 0.3, 3.0) + (1.0,) * len(keypoints.INNER)


def _point_loss(found: Tensor, log_spreads: Tensor, true: Tensor, is_leaf: Tensor) -> Tensor:
    present, true = ~true[..., 0].isnan(), true.nan_to_num()
    ends, inner = (found - true).split([keypoints.INNER[0], len(keypoints.INNER)], 1)
    forward = normalize(torch.gradient(true[:, keypoints.INNER[0] :], dim=1)[0], dim=-1)
    inner = inner - (1 - keypoints.SLIDE_SHARE) * (inner * forward).sum(-1, keepdim=True) * forward
    errors = (torch.cat([ends, inner], 1).square().sum(-1) + 0.25).sqrt()
    errors = torch.where(present, errors, ABSENT_ERROR_PX)

    weights = present * constant(POINT_IMPORTANCE, found)
    weights[:, keypoints.EAR] = 1 - is_leaf
    # The likelihood alone neglects far points, which grouping needs (Seitzer et al. 2022).
    log_spreads = log_spreads.clamp(-3, 8)
    balance = ((log_spreads.detach() - 2) * 0.3).exp()
    likelihood = errors * (-log_spreads).exp() + log_spreads
    return (likelihood * balance * weights).sum(1) / weights.sum(1)


def _where_known(logits: Tensor, true: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    return binary_cross_entropy_with_logits(logits, true.clamp(min=0), (true >= 0) * weights)


def organ_loss(found: OrganPredictions, true: dict[str, Tensor], box_loss: BoxLoss) -> Tensor:
    """`true` is a batch from CornBatches."""
    # A fixed number of rows, as a CUDA graph needs. Those on no organ have no weight.
    scores = true["objectness"].flatten()
    weights, chosen = scores.clamp(min=0).topk(int(MAX_ORGAN_SHARE * len(scores)), sorted=False)
    organs = (chosen // true["owner"].shape[1], true["owner"].flatten()[chosen])

    def rows(values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, chosen)

    is_leaf, size = true["is_leaf"][organs], true["images"].shape[1:3]
    per_row = (
        BOX_WEIGHT * box_loss(rows(found.boxes), true["boxes"][organs], size)
        + CLASS_WEIGHT
        * binary_cross_entropy_with_logits(rows(found.is_leaf), is_leaf, reduction="none")
        + POINT_WEIGHT
        * _point_loss(rows(found.points), rows(found.log_spreads), true["points"][organs], is_leaf)
    )
    map_count = found.ridges.shape[1]  # older weights have fewer maps
    map_weights = constant(MAP_WEIGHTS[:map_count], scores)[:, None, None]
    true_maps = true["ridges"][:, :map_count] / RIDGE_TOP
    return (
        (per_row * weights).sum() / weights.sum().clamp(min=1)
        + OBJECTNESS_WEIGHT * _where_known(found.objectness, true["objectness"])
        + map_count * _where_known(found.ridges, true_maps, map_weights)
    )
