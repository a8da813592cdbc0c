"""Stands in for torch2trt's ONNX route, which traces the module with torch's exporter."""

import io
from types import SimpleNamespace

import tensorrt
import torch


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
    assert [tuple(tensor.shape) for tensor in inputs] == opt_shapes
    shapes = dict(
        zip(input_names, zip(min_shapes, opt_shapes, max_shapes, strict=True), strict=True)
    )
    axes = {
        name: {axis: f"{name}_{axis}" for axis, size in enumerate(low) if size != high[axis]}
        for name, (low, _, high) in shapes.items()
    }
    graph = io.BytesIO()
    torch.onnx.export(
        module,
        tuple(inputs),
        graph,
        input_names=input_names,
        output_names=output_names,
        dynamic_axes=axes,
        opset_version=onnx_opset,
        dynamo=False,
    )
    engine = tensorrt.serialise(graph.getvalue(), [shapes], fp16_mode)
    return SimpleNamespace(engine=SimpleNamespace(serialize=lambda: engine))
