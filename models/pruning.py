"""Structured pruning of the channels between two convolutions in a row.

Those channels have one producer and one consumer, so removing them changes no other layer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from models.networks.blocks import ConvBlock
from models.networks.storage import adopt

CHANNEL_MULTIPLE = 8  # what TensorRT's FP16 kernels are laid out for


@dataclass(frozen=True)
class Link:
    producer: nn.Conv2d
    norm: nn.BatchNorm2d
    consumer: nn.Conv2d


def links(network: nn.Module) -> Iterator[Link]:
    for chain in network.modules():
        for first, second in pairwise(chain) if isinstance(chain, nn.Sequential) else ():
            if isinstance(first, ConvBlock) and isinstance(second, ConvBlock):
                link = Link(first.conv, first.norm, second.conv)
                if link.producer.groups == link.consumer.groups == 1:
                    yield link


def sparsity(network: nn.Module) -> Tensor:
    """The penalty that drives unneeded channels toward zero before pruning (Liu et al. 2017)."""
    return torch.cat([link.norm.weight for link in links(network)]).abs().mean()


def _slim(link: Link) -> Tensor:
    return link.norm.weight.abs()


def _group_slim(link: Link) -> Tensor:
    """The scale together with the weights that read the channel, against the layer's mean."""
    strength = _slim(link) * link.consumer.weight.transpose(0, 1).flatten(1).norm(dim=1)
    return strength / strength.mean()


def _lamp(link: Link) -> Tensor:
    """Each channel's energy over that of all channels at least as strong (Lee et al. 2021)."""
    energy = _group_slim(link).square()
    return energy / (energy * (energy >= energy[:, None])).sum(1)


METHODS: dict[str, Callable[[Link], Tensor]] = {
    "slim": _slim,
    "group-slim": _group_slim,
    "lamp": _lamp,
}


@torch.no_grad()
def prune(network: nn.Module, share: float, method: str) -> None:
    """Remove about this share of the prunable channels, the weakest in the whole network first."""
    scored = [(link, METHODS[method](link)) for link in links(network)]
    threshold = torch.cat([scores for _, scores in scored]).quantile(share)
    for link, scores in scored:
        blocks = max(round(int((scores >= threshold).sum()) / CHANNEL_MULTIPLE), 1)
        kept = scores.argsort(descending=True)[: blocks * CHANNEL_MULTIPLE].sort().values
        for tensor in (link.producer.weight, *link.norm.state_dict(keep_vars=True).values()):
            if tensor.dim():
                tensor.data = tensor.data[kept]
        link.consumer.weight.data = link.consumer.weight.data[:, kept]
    adopt(network, network.state_dict())
