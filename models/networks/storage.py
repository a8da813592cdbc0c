"""Weights on disk: safetensors with the network's size in the header. No pickle."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from edge.core.errors import UserError
from models.networks import psmnet, slimpose, yolov3

FORMAT_VERSION = 1
DEFINITIONS: dict[str, tuple[Any, Any]] = {
    "wheat": (yolov3.YoloV3, yolov3.SIZES),
    "corn": (slimpose.SlimPose, slimpose.SIZES),
    "stereo": (psmnet.PsmNet, psmnet.SIZES),
}


def create(name: str, size: str, **changes: bool) -> nn.Module:
    definition, sizes = DEFINITIONS[name]
    if size not in sizes:
        raise UserError(f"no size named {size!r}; choose from {', '.join(sizes)}")
    return definition(replace(sizes[size], **changes))


def save(network: Any, name: str, folder: Path) -> None:
    tensors = {
        key: (value.half() if value.dim() > 1 else value).contiguous()
        for key, value in network.state_dict().items()
    }
    header = {"format": FORMAT_VERSION, "size": asdict(network.size)}
    save_file(tensors, folder / f"{name}.safetensors", {"cropstand": json.dumps(header)})


def load(name: str, folder: Path) -> nn.Module:
    path = folder / f"{name}.safetensors"
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["cropstand"])
    except (SafetensorError, KeyError) as error:
        raise UserError(f"{path}: not cropstand weights ({error})") from error
    if header["format"] > FORMAT_VERSION:
        raise UserError(f"{path}: written by a newer cropstand")
    definition, sizes = DEFINITIONS[name]
    network = definition(type(sizes["slim"])(**header["size"]))
    adopt(network, load_file(path))
    return network.eval()


def adopt(network: nn.Module, tensors: dict[str, torch.Tensor]) -> None:
    """Load tensors whose widths may differ from the network's, as they do after pruning."""
    for key, parameter in network.state_dict(keep_vars=True).items():
        parameter.data = tensors[key].to(parameter.dtype)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.out_channels = layer.weight.shape[0]
            layer.in_channels = layer.weight.shape[1] * layer.groups
        elif isinstance(layer, nn.BatchNorm2d):
            layer.num_features = len(layer.weight)
