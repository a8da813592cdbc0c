"""YOLOv7-SlimPose (Agronomy 14(6):1110): YOLOv7-Pose with a GSConv and GSIN neck.

Two additions serve curve fitting: points along each organ after the paper's seven keypoints,
and dense maps of stems, midribs and ears. The paper gives GSIN's branch sizes only in a figure,
so `neck_branches` is set to match its parameter count.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge.corn.detecting.keypoints import MAP_COUNT, POINT_COUNT, RIDGE_STRIDE
from models.networks.blocks import (
    Anchors,
    ConvBlock,
    OutputConv,
    anchor_priors,
    anchor_rows,
    network_input,
    upsample,
)

STRIDES = (8, 16, 32, 64)
INITIAL_BOX_OUTPUT = (0.0, 0.0, 0.0, 0.0, -2.0, 1.0)


@dataclass(frozen=True)
class SlimPoseSize:
    stem_width: int
    stage_widths: tuple[int, ...]  # at strides 4 to 64
    elan_widths: tuple[int, ...]  # 0: that stage only downsamples
    elan_pairs: int
    neck_widths: tuple[int, ...]  # at each of STRIDES
    neck_branches: tuple[int, ...]
    head_widths: tuple[int, ...]
    keypoint_layers: int
    ridge_width: int
    anchors: tuple[Anchors, ...]  # at the first of STRIDES; coarser scales have no head
    activation: str
    slim_neck: bool = True  # else YOLOv7-Pose's own: plain convolutions and ELAN-H


SIZES = {
    "paper": SlimPoseSize(
        stem_width=64,
        stage_widths=(128, 256, 512, 768, 1024),
        elan_widths=(64, 128, 256, 384, 512),
        elan_pairs=2,
        neck_widths=(128, 256, 384, 512),
        neck_branches=(48, 96, 144, 192),
        head_widths=(256, 512, 768, 1024),
        keypoint_layers=5,
        ridge_width=64,
        anchors=(
            ((19, 27), (44, 40), (38, 94)),
            ((96, 68), (86, 152), (180, 137)),
            ((140, 301), (303, 264), (238, 542)),
            ((436, 615), (739, 380), (925, 792)),
        ),
        activation="silu",
    ),
    "slim": SlimPoseSize(
        stem_width=16,
        stage_widths=(32, 64, 128, 160, 160),
        elan_widths=(16, 32, 64, 80, 0),
        elan_pairs=2,
        neck_widths=(96, 160, 160, 96),
        neck_branches=(48, 64, 64, 0),
        head_widths=(128,),
        keypoint_layers=1,
        ridge_width=24,
        anchors=(((64, 64),),),
        activation="relu",
    ),
    "tiny": SlimPoseSize(
        stem_width=16,
        stage_widths=(16, 32, 64, 96, 96),
        elan_widths=(0, 16, 32, 48, 0),
        elan_pairs=1,
        neck_widths=(64, 96, 96, 48),
        neck_branches=(24, 32, 32, 0),
        head_widths=(64,),
        keypoint_layers=1,
        ridge_width=16,
        anchors=(((64, 64),),),
        activation="relu",
    ),
}


class OrganPredictions(NamedTuple):
    boxes: Tensor  # (batch, rows, 4): left, top, right, bottom in pixels
    objectness: Tensor  # (batch, rows) logits
    is_leaf: Tensor  # (batch, rows) logits; the other class is a stem
    points: Tensor  # (batch, rows, POINT_COUNT, 2) in pixels
    log_spreads: Tensor  # (batch, rows, POINT_COUNT): confidence, as the expected error in pixels
    ridges: Tensor  # (batch, MAP_COUNT, height, width) logits at RIDGE_STRIDE
    priors: Tensor  # (rows, 5), see anchor_priors


class Elan(nn.Module):
    def __init__(self, width: int, branch: int, pairs: int, act: str) -> None:
        super().__init__()
        self.shortcut = ConvBlock(width, branch, 1, act)
        self.chain = nn.ModuleList([ConvBlock(width, branch, 1, act)])
        for _ in range(pairs):
            self.chain.append(nn.Sequential(*(ConvBlock(branch, branch, 3, act) for _ in range(2))))
        self.fuse = ConvBlock(branch * (pairs + 2), width, 1, act)

    def forward(self, features: Tensor) -> Tensor:
        taps = [self.shortcut(features)]
        for link in self.chain:
            features = link(features)
            taps.append(features)
        return self.fuse(torch.cat(taps, 1))


class GSConv(nn.Module):
    """Half the channels by convolution, half by a depthwise copy of them, shuffled together."""

    def __init__(self, inputs: int, outputs: int, kernel: int, act: str, stride: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.dense = ConvBlock(inputs, half, kernel, act, stride=stride)
        self.depthwise = ConvBlock(half, half, 3, act, groups=half)

    def forward(self, features: Tensor) -> Tensor:
        dense = self.dense(features)
        # Shuffling in blocks keeps the copies contiguous.
        cheap, cut = self.depthwise(dense), self.dense.conv.out_channels // 2
        return torch.cat([dense[:, :cut], cheap[:, :cut], dense[:, cut:], cheap[:, cut:]], 1)


class Gsin(nn.Module):
    """Four branches that see 1, 3, 5 and 7 cells, fused by GSConv and a convolution."""

    def __init__(self, inputs: int, outputs: int, branch: int, act: str) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                ConvBlock(inputs, branch, 1, act),
                *(ConvBlock(branch, branch, 3, act) for _ in range(depth)),
            )
            for depth in range(4)
        )
        self.fuse = nn.Sequential(
            GSConv(4 * branch, 4 * branch, 1, act), ConvBlock(4 * branch, outputs, 1, act)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.fuse(torch.cat([branch(features) for branch in self.branches], 1))


class ElanH(nn.Module):
    """The block that GSIN replaces: a chain of four convolutions, tapped after each."""

    def __init__(self, inputs: int, outputs: int, act: str) -> None:
        super().__init__()
        half = outputs // 2
        self.shortcut = ConvBlock(inputs, outputs, 1, act)
        self.chain = nn.ModuleList([ConvBlock(inputs, outputs, 1, act)])
        self.chain.extend(ConvBlock(width, half, 3, act) for width in (outputs, half, half, half))
        self.fuse = ConvBlock(4 * outputs, outputs, 1, act)

    forward = Elan.forward


class PyramidPooling(nn.Module):
    """YOLOv7's SPPCSPC."""

    def __init__(self, inputs: int, width: int, act: str) -> None:
        super().__init__()
        self.shortcut = ConvBlock(inputs, width, 1, act)
        self.before = nn.Sequential(
            ConvBlock(inputs, width, 1, act),
            ConvBlock(width, width, 3, act),
            ConvBlock(width, width, 1, act),
        )
        self.after = nn.Sequential(
            ConvBlock(4 * width, width, 1, act), ConvBlock(width, width, 3, act)
        )
        self.fuse = ConvBlock(2 * width, width, 1, act)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.before(features)]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        return self.fuse(torch.cat([self.after(torch.cat(pooled, 1)), self.shortcut(features)], 1))


class Head(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int, anchors: int, act: str) -> None:
        super().__init__()
        self.widen = ConvBlock(inputs, width, 3, act)
        self.boxes = OutputConv(width, 6 * anchors, torch.tensor(INITIAL_BOX_OUTPUT * anchors))
        self.keypoints = nn.Sequential()
        for _ in range(layers):
            self.keypoints.append(ConvBlock(width, width, 3, act, groups=width))
            self.keypoints.append(ConvBlock(width, width, 1, act))
        self.keypoints.append(OutputConv(width, 3 * POINT_COUNT * anchors))


class SlimPose(nn.Module):
    def __init__(self, size: SlimPoseSize) -> None:
        super().__init__()
        self.size = size
        act, necks, branches = size.activation, size.neck_widths, size.neck_branches
        self.stem = ConvBlock(3, size.stem_width, 3, act, stride=2)
        self.stages, inputs = nn.ModuleList(), size.stem_width
        for width, branch in zip(size.stage_widths, size.elan_widths, strict=True):
            elan = Elan(width, branch, size.elan_pairs, act) if branch else nn.Identity()
            self.stages.append(nn.Sequential(ConvBlock(inputs, width, 3, act, stride=2), elan))
            inputs = width
        self.pooling = PyramidPooling(inputs, necks[-1], act)

        conv = GSConv if size.slim_neck else ConvBlock

        def merge(inputs: int, scale: int) -> nn.Module:
            if size.slim_neck:
                return Gsin(inputs, necks[scale], branches[scale], act)
            return ElanH(inputs, necks[scale], act)

        finer = range(len(STRIDES) - 1)
        self.reducers = nn.ModuleList(conv(necks[s + 1], necks[s], 1, act) for s in finer)
        self.top_down = nn.ModuleList(merge(necks[s] + size.stage_widths[s + 1], s) for s in finer)
        coarser = range(1, len(size.anchors))
        self.downsamplers = nn.ModuleList(
            conv(necks[s - 1], necks[s], 3, act, stride=2) for s in coarser
        )
        self.bottom_up = nn.ModuleList(merge(2 * necks[s], s) for s in coarser)
        self.heads = nn.ModuleList(
            Head(necks[s], size.head_widths[s], size.keypoint_layers, len(anchors), act)
            for s, anchors in enumerate(size.anchors)
        )
        self.ridge_context = ConvBlock(necks[0], size.ridge_width, 1, act)
        ridge_outputs = MAP_COUNT * (4 // RIDGE_STRIDE) ** 2
        self.ridges = nn.Sequential(
            ConvBlock(size.stage_widths[0] + size.ridge_width, size.ridge_width, 3, act),
            OutputConv(size.ridge_width, ridge_outputs, torch.full((ridge_outputs,), -4.0)),
            nn.PixelShuffle(4 // RIDGE_STRIDE),
        )

    def forward(self, images: Tensor) -> OrganPredictions:
        """`images` is (batch, height, width, BGR) bytes, with sides in multiples of 64."""
        features, pyramid = self.stem(network_input(images)), []
        for stage in self.stages:
            features = stage(features)
            pyramid.append(features)
        finest, *scales = pyramid

        scales[-1] = self.pooling(scales[-1])
        for s in reversed(range(len(self.top_down))):
            coarse = upsample(self.reducers[s](scales[s + 1]))
            scales[s] = self.top_down[s](torch.cat([coarse, scales[s]], 1))
        for s, (downsample, merge) in enumerate(
            zip(self.downsamplers, self.bottom_up, strict=True)
        ):
            scales[s + 1] = merge(torch.cat([downsample(scales[s]), scales[s + 1]], 1))
        ridges = self.ridges(torch.cat([finest, upsample(self.ridge_context(scales[0]))], 1))

        boxes, points, priors = [], [], []
        for s, anchors in enumerate(self.size.anchors):
            head = self.heads[s]
            assert isinstance(head, Head)
            features = head.widen(scales[s])
            boxes.append(anchor_rows(head.boxes(features), len(anchors)))
            points.append(anchor_rows(head.keypoints(features), len(anchors)))
            priors.append(anchor_priors(features, STRIDES[s], anchors))
        return _decode(torch.cat(boxes, 1), torch.cat(points, 1), ridges, torch.cat(priors))


def _decode(boxes: Tensor, points: Tensor, ridges: Tensor, priors: Tensor) -> OrganPredictions:
    # Points count from pixel centres, as OpenCV does.
    cells, sides, strides = priors[:, :2] - 0.5, priors[:, 2:4], priors[:, 4:]
    reach = boxes[..., :4].clamp(max=4.0).exp() * torch.cat([sides, sides], 1) / 2
    corners = torch.cat([cells - reach[..., :2], cells + reach[..., 2:]], -1)
    points = points.reshape(points.shape[0], -1, POINT_COUNT, 3)
    # Quadratic, so that near points are fine-grained and the far end of a stem is in reach.
    offsets = points[..., :2] * (1 + 1.5 * points[..., :2].abs()) * strides[:, None]
    return OrganPredictions(
        corners,
        boxes[..., 4],
        boxes[..., 5],
        cells[:, None] + offsets,
        points[..., 2] + 2.5,
        ridges,
        priors,
    )
