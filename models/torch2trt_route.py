"""Engines straight from a checkpoint, through NVIDIA's torch2trt."""

import torch
from torch2trt import torch2trt

from edge.core.choices import RunnerSettings
from edge.inference.builder import WORKSPACE_BYTES, Profile
from edge.inference.networks import Network
from edge.inference.parser_limits import MAX_OPSET
from edge.inference.runner import InferenceError
from models.export import blank_inputs, deployed
from models.networks import storage


def from_torch2trt(
    network: Network, settings: RunnerSettings, profile: Profile, half: bool
) -> bytes:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    folder = network.weights_folder(settings.weights)
    module = deployed(storage.load(network.name, folder), network.name).to(device)
    converted = torch2trt(
        module,
        [tensor.to(device) for tensor in blank_inputs(profile.usual)],
        input_names=list(profile.usual),
        output_names=list(module.outputs),
        min_shapes=list(profile.smallest.values()),
        opt_shapes=list(profile.usual.values()),
        max_shapes=list(profile.largest.values()),
        fp16_mode=half,
        max_workspace_size=WORKSPACE_BYTES,
        # Its own converters mishandle transposed convolutions, and freeze what they do not know.
        use_onnx=True,
        onnx_opset=MAX_OPSET,
    )
    if converted.engine is None:
        raise InferenceError(
            f"{folder}: torch2trt cannot build {network.name}; use --converter onnx"
        )
    return bytes(converted.engine.serialize())
