"""Layers that more than one network uses."""

from functools import cache
from typing import cast

import torch
from torch import Tensor, nn

from edge.inference.networks import PADDING_GREY

INPUT_SCALE = 1 / 64
ACTIVATIONS = {
    "relu": lambda: nn.ReLU(inplace=True),
    "leaky": lambda: nn.LeakyReLU(0.1, inplace=True),
    "silu": lambda: nn.SiLU(inplace=True),
    "none": nn.Identity,
}

Anchors = tuple[tuple[float, float], ...]


class ConvBlock(nn.Sequential):
    """Convolution, batch norm, activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        activation: str,
        *,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
    ) -> None:
        padding = dilation * (kernel - 1) // 2
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
            nn.BatchNorm2d(outputs),
            ACTIVATIONS[activation](),
        )

    @property
    def conv(self) -> nn.Conv2d:
        return cast(nn.Conv2d, self[0])

    @property
    def norm(self) -> nn.BatchNorm2d:
        return cast(nn.BatchNorm2d, self[1])


class OutputConv(nn.Conv2d):
    """A 1x1 prediction layer that stays in FP32: 16 bits are too coarse for coordinates."""

    def __init__(self, inputs: int, outputs: int, bias: Tensor | None = None) -> None:
        super().__init__(inputs, outputs, 1)
        nn.init.normal_(self.weight, std=0.01)
        self.bias = nn.Parameter(torch.zeros(outputs) if bias is None else bias)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float())


def network_input(images: Tensor) -> Tensor:
    """(batch, height, width, BGR) bytes to (batch, BGR, height, width) around zero."""
    # TensorRT cannot transpose bytes, so the cast comes first.
    return (images.float().permute(0, 3, 1, 2) - PADDING_GREY) * INPUT_SCALE


@cache
def _on_gpu(values: tuple) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device="cuda")


def constant(values: tuple, beside: Tensor) -> Tensor:
    """FP32 on the device of `beside`. A CUDA graph cannot copy from the host, so that is cached."""
    return _on_gpu(values) if beside.is_cuda else torch.tensor(values, dtype=torch.float32)


def upsample(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0)


def anchor_rows(prediction: Tensor, anchor_count: int) -> Tensor:
    """(batch, anchors * values, height, width) to (batch, cells * anchors, values)."""
    batch, channels = prediction.shape[:2]
    return prediction.permute(0, 2, 3, 1).reshape(batch, -1, channels // anchor_count)


def anchor_priors(prediction: Tensor, stride: int, anchors: Anchors) -> Tensor:
    """Centre x, centre y, anchor width, anchor height and stride for each of `anchor_rows`."""
    y, x = (
        (torch.arange(side, device=prediction.device).float() + 0.5) * stride
        for side in prediction.shape[2:]
    )
    x_axis, y_axis, rest = torch.eye(5, device=x.device).split([1, 1, 3])
    shapes = (constant(tuple((*anchor, stride) for anchor in anchors), x)[..., None] * rest).sum(1)
    return (y.view(-1, 1, 1, 1) * y_axis + x.view(1, -1, 1, 1) * x_axis + shapes).reshape(-1, 5)
