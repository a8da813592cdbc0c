"""PSMNet (Chang and Chen 2018): pyramid features, a cost volume and stacked 3D hourglasses.

The right picture is wider than the left: it starts further left by the largest disparity that is
searched. So one graph serves any range, and no pixel of the left picture lacks a partner.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad, pixel_shuffle, relu

from edge.inference.networks import PLANE_PX as STRIDE
from models.networks.blocks import ConvBlock, OutputConv, network_input

# The expectation spans this many planes around the best match: a mean of two surfaces is neither.
MODE_RADIUS = 1.5


@dataclass(frozen=True)
class PsmNetSize:
    stem_widths: tuple[int, ...]
    stage_widths: tuple[int, ...]
    stage_blocks: tuple[int, ...]
    pool_cells: tuple[int, ...]
    pool_width: int
    fusion_width: int
    feature_width: int
    correlation_groups: int  # 0: the paper's concatenated volume
    volume_width: int
    volume_layers: int  # at full size: before the hourglasses, in the residual and in each head
    hourglasses: int
    upsampler_width: int  # 0: the paper's interpolation


SIZES = {
    "paper": PsmNetSize(
        stem_widths=(32, 32, 32),
        stage_widths=(32, 64, 128, 128),
        stage_blocks=(3, 16, 3, 3),
        pool_cells=(64, 32, 16, 8),
        pool_width=32,
        fusion_width=128,
        feature_width=32,
        correlation_groups=0,
        volume_width=32,
        volume_layers=2,
        hourglasses=3,
        upsampler_width=0,
    ),
    "slim": PsmNetSize(
        stem_widths=(16,),
        stage_widths=(16, 32, 32, 32),
        stage_blocks=(0, 1, 1, 0),
        pool_cells=(8, 4),
        pool_width=8,
        fusion_width=32,
        feature_width=32,
        correlation_groups=8,
        volume_width=8,
        volume_layers=1,
        hourglasses=1,
        upsampler_width=24,
    ),
}


class StereoPredictions(NamedTuple):
    disparity: Tensor  # (batch, height, width) in pixels
    # One (batch, planes, height / 4, width / 4) per hourglass. Plane p is a disparity of 4 p.
    match_logits: list[Tensor]


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            ConvBlock(inputs, outputs, 3, "relu", stride=stride, dilation=dilation),
            ConvBlock(outputs, outputs, 3, "none", dilation=dilation),
        )
        reshapes = stride > 1 or inputs != outputs
        self.skip = (
            ConvBlock(inputs, outputs, 1, "none", stride=stride) if reshapes else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.body(features) + self.skip(features)


class Features(nn.Module):
    def __init__(self, size: PsmNetSize) -> None:
        super().__init__()
        self.stem, inputs = nn.Sequential(), 3
        for width in size.stem_widths:
            self.stem.append(ConvBlock(inputs, width, 3, "relu", stride=1 if self.stem else 2))
            inputs = width
        self.stages = nn.ModuleList()
        layout = zip(size.stage_widths, size.stage_blocks, (1, 2, 1, 1), (1, 1, 1, 2), strict=True)
        for width, blocks, stride, dilation in layout:
            stage = nn.Sequential()
            for _ in range(blocks):
                stage.append(BasicBlock(inputs, width, 1 if stage else stride, dilation))
                inputs = width
            self.stages.append(stage)
        self.pool_cells = size.pool_cells
        self.pools = nn.ModuleList(
            ConvBlock(inputs, size.pool_width, 1, "relu") for _ in self.pool_cells
        )
        fused = size.stage_widths[1] + inputs + size.pool_width * len(self.pools)
        self.fuse = nn.Sequential(
            ConvBlock(fused, size.fusion_width, 3, "relu"),
            nn.Conv2d(size.fusion_width, size.feature_width, 1, bias=False),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Features for matching, and earlier ones that still show where edges lie."""
        early = self.stages[1](self.stages[0](self.stem(network_input(images))))
        late = self.stages[3](self.stages[2](early))
        context = [
            interpolate(pool(avg_pool2d(late, cells)), late.shape[2:], mode="bilinear")
            for pool, cells in zip(self.pools, self.pool_cells, strict=True)
        ]
        return self.fuse(torch.cat([early, late, *context], 1)), early


def _conv3d(inputs: int, outputs: int, stride: int = 1, activate: bool = True) -> nn.Sequential:
    layers = nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs)
    )
    return layers.append(nn.ReLU(inplace=True)) if activate else layers


def _deconv3d(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ConvTranspose3d(inputs, outputs, 3, 2, 1, output_padding=1, bias=False),
        nn.BatchNorm3d(outputs),
    )


class Hourglass(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        wide = 2 * width
        self.halve = nn.Sequential(_conv3d(width, wide, 2), _conv3d(wide, wide, activate=False))
        self.waist = nn.Sequential(
            _conv3d(wide, wide, 2), _conv3d(wide, wide), _deconv3d(wide, wide)
        )
        self.restore = _deconv3d(wide, width)

    def forward(
        self, volume: Tensor, first_down: Tensor | None, last_up: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The refined volume, and the half-size volumes that later hourglasses take as skips."""
        down = self.halve(volume)
        down = relu(down if last_up is None else down + last_up)
        up = relu(self.waist(down) + (down if first_down is None else first_down))
        return self.restore(up), down, up


class Upsampler(nn.Module):
    """Each pixel takes a learned mix of the nine cells around it (Teed and Deng 2020)."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            ConvBlock(inputs, width, 3, "relu"), OutputConv(width, 9 * STRIDE**2)
        )

    def forward(self, disparity: Tensor, guide: Tensor) -> Tensor:
        padded = pad(disparity, (1, 1, 1, 1), mode="replicate")
        shifts = (slice(0, -2), slice(1, -1), slice(2, None))
        around = torch.stack([padded[..., y, x] for y in shifts for x in shifts], 1)
        batch, _, height, width = guide.shape
        logits = self.mix(guide).reshape(batch, 9, STRIDE**2, height, width)
        # A softmax, written out since ONNX Runtime's own is slow over so short an axis.
        shares = (logits - logits.amax(1, keepdim=True)).exp()
        return pixel_shuffle((shares * around).sum(1) / shares.sum(1), STRIDE)


class PsmNet(nn.Module):
    def __init__(self, size: PsmNetSize) -> None:
        super().__init__()
        self.size = size
        width, extra = size.volume_width, range(size.volume_layers - 1)
        self.features = Features(size)
        self.entry = nn.Sequential(
            _conv3d(size.correlation_groups or 2 * size.feature_width, width),
            *(_conv3d(width, width) for _ in extra),
        )
        self.residuals = nn.ModuleList(
            nn.Sequential(_conv3d(width, width), _conv3d(width, width, activate=False))
            for _ in extra
        )
        self.hourglasses = nn.ModuleList(Hourglass(width) for _ in range(size.hourglasses))
        self.heads = nn.ModuleList(
            nn.Sequential(
                *([_conv3d(width, width) for _ in extra] if extra else [nn.ReLU()]),
                nn.Conv3d(width, 1, 3, padding=1, bias=False),
            )
            for _ in self.hourglasses
        )
        guide_width = size.stage_widths[1]
        self.upsampler = (
            Upsampler(guide_width, size.upsampler_width) if size.upsampler_width else None
        )

    def forward(self, left: Tensor, right: Tensor, planes: Tensor) -> StereoPredictions:
        """The pictures are (batch, height, width, BGR) bytes, with sides in multiples of 32.

        `planes` counts from 0, once for each four pixels searched. It follows from the two widths,
        but TensorRT cannot bound a difference, and would plan gigabytes for the volume.
        """
        (left_features, guide), (right_features, _) = self.features(left), self.features(right)
        base = self.entry(self._cost_volume(left_features, right_features, planes))
        for residual in self.residuals:
            base = base + residual(base)

        volume, first_down, up = base, None, None
        logits: list[Tensor] = []
        for hourglass, head in zip(self.hourglasses, self.heads, strict=True):
            refined, down, up = hourglass(volume, first_down, up)
            first_down = down if first_down is None else first_down
            volume = refined + base
            match = head(volume)[:, 0].float()
            logits.append(match + logits[-1] if logits else match)

        coarse = _expected_plane(logits[-1]) * STRIDE
        if self.upsampler:
            return StereoPredictions(self.upsampler(coarse, guide)[:, 0], logits)
        return StereoPredictions(
            interpolate(coarse, scale_factor=STRIDE, mode="bilinear")[:, 0], logits
        )

    def _cost_volume(self, left: Tensor, right: Tensor, planes: Tensor) -> Tensor:
        """(batch, channels, planes, height, width). Gathered: converters freeze slice writes."""
        batch, channels, height, width = left.shape
        columns = torch.arange(width, device=left.device) + planes.shape[0]
        partners = (columns - planes[:, None]).flatten()
        # Columns first, so that the gather moves whole blocks of memory.
        shifted = right.permute(3, 0, 2, 1).contiguous().index_select(0, partners)
        shifted = shifted.reshape(planes.shape[0], width, batch, height, channels)
        reference = left.permute(3, 0, 2, 1).contiguous()
        if groups := self.size.correlation_groups:
            group_means = torch.eye(groups, device=left.device).repeat(
                self.size.feature_width // groups, 1
            )
            volume = (shifted * reference) @ (group_means / group_means.sum(0))
        else:
            volume = torch.cat([reference.expand_as(shifted), shifted], -1)
        return volume.permute(2, 0, 3, 1, 4).contiguous().permute(0, 4, 1, 2, 3)


def _expected_plane(logits: Tensor) -> Tensor:
    planes = torch.arange(logits.shape[1], device=logits.device).float().view(1, -1, 1, 1)
    beyond = relu((planes - logits.argmax(1, keepdim=True).float()).abs() - MODE_RADIUS)
    return ((logits - 100 * beyond).softmax(1) * planes).sum(1, keepdim=True)
