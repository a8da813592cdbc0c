"""Overlap measures for boxes given as left, top, right, bottom. All of them broadcast."""

import math

import torch
from torch import Tensor

EPSILON = 1e-6


def _sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def iou(found: Tensor, true: Tensor) -> Tensor:
    low = torch.maximum(found[..., :2], true[..., :2])
    high = torch.minimum(found[..., 2:], true[..., 2:])
    shared, found_area, true_area = (
        sides[..., 0] * sides[..., 1]
        for sides in ((high - low).clamp(min=0), _sides(found), _sides(true))
    )
    return shared / (found_area + true_area - shared + EPSILON)


def ciou_loss(found: Tensor, true: Tensor) -> Tensor:
    """Complete IoU (Zheng et al. 2020): overlap, centre distance and aspect ratio."""
    overlap = iou(found, true)
    low = torch.minimum(found[..., :2], true[..., :2])
    high = torch.maximum(found[..., 2:], true[..., 2:])
    shift = (found - true)[..., :2] / 2 + (found - true)[..., 2:] / 2
    distance = shift.square().sum(-1) / ((high - low).square().sum(-1) + EPSILON)
    found_slope, true_slope = (torch.atan2(*_sides(boxes).unbind(-1)) for boxes in (found, true))
    aspect = (2 / math.pi * (found_slope - true_slope)).square()
    aspect_weight = (aspect / (1 - overlap + aspect + EPSILON)).detach()
    return 1 - overlap + distance + aspect_weight * aspect


def mpdiou_loss(found: Tensor, true: Tensor, image_size: tuple[int, int]) -> Tensor:
    """Minimum point distance IoU (Ma and Xu 2023), with corners scaled by the image's diagonal."""
    corners = (found - true).square().sum(-1) / (image_size[0] ** 2 + image_size[1] ** 2)
    return 1 - iou(found, true) + corners
