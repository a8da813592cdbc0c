"""Stands in for torch2trt's ONNX route, and trips over what the real one trips over.

It keeps only float and bool tensors, hands the module its inputs as one list, leaves the choice of
exporter to PyTorch, and builds whether or not the graph was parsed.
"""

import io
from types import SimpleNamespace

import tensorrt
import torch


def _is_kept(tensor):
    return tensor.dtype in (torch.half, torch.float, torch.bool)


class _OneList(torch.nn.Module):
    def __init__(self, module):
        super().__init__()
        self.module = module

    def forward(self, *arguments):
        (tensors,) = arguments
        return self.module(*tensors)


def torch2trt(
    module,
    inputs,
    *,
    input_names,
    output_names,
    min_shapes,
    opt_shapes,
    max_shapes,
    fp16_mode,
    max_workspace_size,
    use_onnx,
    onnx_opset,
):
    assert use_onnx
    ranges = zip(min_shapes, opt_shapes, max_shapes, strict=True)
    kept = [shapes for tensor, shapes in zip(inputs, ranges, strict=True) if _is_kept(tensor)]
    shapes = {name: kept[index] for index, name in enumerate(input_names)}
    axes = {
        name: {axis: f"{name}_{axis}" for axis, size in enumerate(low) if size != high[axis]}
        for name, (low, _, high) in shapes.items()
    }
    graph = io.BytesIO()
    torch.onnx.export(
        _OneList(module),
        list(inputs),
        graph,
        input_names=input_names,
        output_names=output_names,
        dynamic_axes=axes,
        opset_version=onnx_opset,
    )
    builder = tensorrt.Builder(None)
    network = builder.create_network(1 << tensorrt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH)
    tensorrt.OnnxParser(network, None).parse(graph.getvalue())
    config = builder.create_builder_config()
    config.shapes.append(shapes)
    network.half = fp16_mode
    engine = builder.build_serialized_network(network, config)
    return SimpleNamespace(engine=engine and SimpleNamespace(serialize=lambda: engine))
