"""YOLOv3 (Redmon and Farhadi 2018) with one class, as Gibbs et al. 2019 use it for wheat ears."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.networks.blocks import (
    Anchors,
    ConvBlock,
    OutputConv,
    anchor_priors,
    anchor_rows,
    network_input,
    upsample,
)

STRIDES = (32, 16, 8)
# Four box values, objectness, class. Starting with few objects keeps early gradients sane.
INITIAL_OUTPUT = (0.0, 0.0, 0.0, 0.0, -4.5, 4.0)


@dataclass(frozen=True)
class YoloV3Size:
    stem_width: int  # 0: no full-resolution layer
    stage_widths: tuple[int, ...]
    stage_blocks: tuple[int, ...]
    neck_widths: tuple[int, ...]  # at each of STRIDES
    neck_pairs: int  # 3x3 + 1x1 pairs at each scale
    neck_expansion: int
    anchors: tuple[Anchors, ...]  # at each of STRIDES; a scale with none has no head
    activation: str


SIZES = {
    "paper": YoloV3Size(
        stem_width=32,
        stage_widths=(64, 128, 256, 512, 1024),
        stage_blocks=(1, 2, 8, 8, 4),
        neck_widths=(512, 256, 128),
        neck_pairs=2,
        neck_expansion=2,
        anchors=(
            ((116, 90), (156, 198), (373, 326)),
            ((30, 61), (62, 45), (59, 119)),
            ((10, 13), (16, 30), (33, 23)),
        ),
        activation="leaky",
    ),
    "slim": YoloV3Size(
        stem_width=0,
        stage_widths=(16, 32, 64, 128, 160),
        stage_blocks=(0, 1, 2, 4, 2),
        neck_widths=(96, 64, 48),
        neck_pairs=1,
        neck_expansion=1,
        anchors=((), (), ((36, 36),)),
        activation="relu",
    ),
}


class EarPredictions(NamedTuple):
    boxes: Tensor  # (batch, rows, 4): left, top, right, bottom in pixels
    objectness: Tensor  # (batch, rows) logits
    ear_class: Tensor  # (batch, rows) logits
    priors: Tensor  # (rows, 5), see anchor_priors


class Residual(nn.Sequential):
    def __init__(self, width: int, activation: str) -> None:
        super().__init__(
            ConvBlock(width, width // 2, 1, activation), ConvBlock(width // 2, width, 3, activation)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class YoloV3(nn.Module):
    def __init__(self, size: YoloV3Size) -> None:
        super().__init__()
        self.size = size
        act = size.activation
        self.stem = ConvBlock(3, size.stem_width, 3, act) if size.stem_width else nn.Identity()
        inputs = size.stem_width or 3
        self.stages = nn.ModuleList()
        for width, blocks in zip(size.stage_widths, size.stage_blocks, strict=True):
            residuals = (Residual(width, act) for _ in range(blocks))
            self.stages.append(
                nn.Sequential(ConvBlock(inputs, width, 3, act, stride=2), *residuals)
            )
            inputs = width

        self.laterals, self.necks, self.heads = nn.ModuleList(), nn.ModuleList(), nn.ModuleDict()
        for scale, width in enumerate(size.neck_widths):
            inputs, wide = size.stage_widths[-1 - scale], width * size.neck_expansion
            if scale:
                self.laterals.append(ConvBlock(size.neck_widths[scale - 1], width, 1, act))
                inputs += width
            neck = nn.Sequential(ConvBlock(inputs, width, 1, act))
            for _ in range(size.neck_pairs):
                neck.append(ConvBlock(width, wide, 3, act)).append(ConvBlock(wide, width, 1, act))
            self.necks.append(neck)
            if anchors := size.anchors[scale]:
                bias = torch.tensor(INITIAL_OUTPUT * len(anchors))
                self.heads[str(scale)] = nn.Sequential(
                    ConvBlock(width, wide, 3, act), OutputConv(wide, len(bias), bias)
                )

    def forward(self, images: Tensor) -> EarPredictions:
        """`images` is (batch, height, width, BGR) bytes, with sides in multiples of 32."""
        features = self.stem(network_input(images))
        pyramid = []
        for stage in self.stages:
            features = stage(features)
            pyramid.append(features)

        rows, priors = [], []
        for scale, neck in enumerate(self.necks):
            if scale:
                coarse = upsample(self.laterals[scale - 1](features))
                features = torch.cat([coarse, pyramid[-1 - scale]], 1)
            features = neck(features)
            if anchors := self.size.anchors[scale]:
                prediction = self.heads[str(scale)](features)
                rows.append(anchor_rows(prediction, len(anchors)))
                priors.append(anchor_priors(prediction, STRIDES[scale], anchors))
        return _decode(torch.cat(rows, 1), torch.cat(priors))


def _decode(rows: Tensor, priors: Tensor) -> EarPredictions:
    # The offset is unbounded, so that every cell on an ear can vote for its box.
    centre = priors[:, :2] + rows[..., :2] * priors[:, 4:]
    half = priors[:, 2:4] / 2 * (rows[..., 2:4] / 2).clamp(max=4.0).exp()
    boxes = torch.cat([centre - half, centre + half], -1)
    return EarPredictions(boxes, rows[..., 4], rows[..., 5], priors)
