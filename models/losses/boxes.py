"""Overlap measures for boxes given as left, top, right, bottom. All of them broadcast."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

EPSILON = 1e-6

Size = tuple[int, ...]  # of the image
BoxLoss = Callable[[Tensor, Tensor, Size], Tensor]


def _sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def iou(found: Tensor, true: Tensor) -> Tensor:
    # One axis at a time, since torch is slow along a last dimension of two.
    width, height = (
        (
            found[..., end].minimum(true[..., end]) - found[..., start].maximum(true[..., start])
        ).relu()
        for start, end in ((0, 2), (1, 3))
    )
    shared = width * height
    found_area, true_area = (sides[..., 0] * sides[..., 1] for sides in map(_sides, (found, true)))
    return shared / (found_area + true_area - shared + EPSILON)


def _centre_shift(found: Tensor, true: Tensor) -> Tensor:
    return ((found - true)[..., :2] + (found - true)[..., 2:]) / 2


def _enclosing_sides(found: Tensor, true: Tensor) -> Tensor:
    low = torch.minimum(found[..., :2], true[..., :2])
    return torch.maximum(found[..., 2:], true[..., 2:]) - low + EPSILON


def ciou_loss(found: Tensor, true: Tensor, _: Size) -> Tensor:
    """Complete IoU (Zheng et al. 2020): overlap, centre distance and aspect ratio."""
    overlap = iou(found, true)
    distance = _centre_shift(found, true).square().sum(-1)
    distance = distance / _enclosing_sides(found, true).square().sum(-1)
    found_slope, true_slope = (
        torch.atan2(*(_sides(boxes) + EPSILON).unbind(-1)) for boxes in (found, true)
    )
    aspect = (2 / math.pi * (found_slope - true_slope)).square()
    aspect_weight = (aspect / (1 - overlap + aspect + EPSILON)).detach()
    return 1 - overlap + distance + aspect_weight * aspect


def siou_loss(found: Tensor, true: Tensor, _: Size) -> Tensor:
    """SCYLLA IoU (Gevorgyan 2022): overlap, shape, and a distance that heeds its direction."""
    shift = _centre_shift(found, true)
    # The sine of twice the shift's angle: 0 along an axis, 1 on a diagonal.
    slant = 2 * (shift[..., :1] * shift[..., 1:]).abs()
    slant = slant / (shift.square().sum(-1, keepdim=True) + EPSILON)
    distance = 1 - torch.exp((slant - 2) * (shift / _enclosing_sides(found, true)).square())
    misfit = (_sides(found) - _sides(true)).abs()
    misfit = misfit / (torch.maximum(_sides(found), _sides(true)) + EPSILON)
    return 1 - iou(found, true) + (distance + (1 - torch.exp(-misfit)) ** 4).sum(-1) / 2


def mpdiou_loss(found: Tensor, true: Tensor, image_size: Size) -> Tensor:
    """Minimum point distance IoU (Ma and Xu 2023), with corners scaled by the image's diagonal."""
    corners = (found - true).square().sum(-1) / (image_size[0] ** 2 + image_size[1] ** 2)
    return 1 - iou(found, true) + corners


BOX_LOSSES: dict[str, BoxLoss] = {"ciou": ciou_loss, "siou": siou_loss, "mpdiou": mpdiou_loss}
