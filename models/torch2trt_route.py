"""Engines straight from a checkpoint, through NVIDIA's torch2trt."""

from functools import partial
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch2trt import torch2trt

from edge.core.choices import RunnerSettings
from edge.inference.builder import WORKSPACE_BYTES, Profile
from edge.inference.gpu import the_gpu
from edge.inference.networks import Network
from edge.inference.parser_limits import MAX_OPSET
from edge.inference.runner import InferenceError
from models.export import blank_inputs, deployed
from models.networks import storage


class _TakingFloats(nn.Module):
    """torch2trt drops inputs that are not floats. The runner converts as it stages them."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Any:
        # Pictures may stay floats, but stereo's planes are indices.
        return self.module(*(tensor.int() if tensor.dim() == 1 else tensor for tensor in inputs))


def from_torch2trt(
    network: Network, settings: RunnerSettings, profile: Profile, half: bool
) -> bytes:
    folder = network.weights_folder(settings.weights)
    # It is only traced, so it stays on the CPU, and PyTorch needs no CUDA.
    module = deployed(storage.load(network.name, folder), network.name)

    def convert() -> bytes:
        # torch2trt needs the tracing exporter, which is not the default from PyTorch 2.9 on.
        tracing = partial(torch.onnx.export, dynamo=False)
        with torch.no_grad(), mock.patch.object(torch.onnx, "export", tracing):
            converted = torch2trt(
                _TakingFloats(module).eval(),
                [tensor.float() for tensor in blank_inputs(profile.usual)],
                input_names=list(profile.usual),
                output_names=list(module.outputs),
                min_shapes=list(profile.smallest.values()),
                opt_shapes=list(profile.usual.values()),
                max_shapes=list(profile.largest.values()),
                fp16_mode=half,
                max_workspace_size=WORKSPACE_BYTES,
                # Its converters mishandle transposed convolutions, and freeze unknown operations.
                use_onnx=True,
                onnx_opset=MAX_OPSET,
            )
        if converted.engine is None:
            raise InferenceError(
                f"{folder}: torch2trt cannot build {network.name}; use --converter onnx"
            )
        return bytes(converted.engine.serialize())

    return the_gpu().call(convert)
