"""Rewrites what PyTorch's exporter emits into what every TensorRT from 8.6 on parses."""

import logging

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edge.inference.parser_limits import objections

log = logging.getLogger(__name__)


def _read_shapes_after_casts(graph: onnx.GraphProto) -> None:
    """TensorRT lets only a cast read bytes."""
    pictures = {
        value.name for value in graph.input if value.type.tensor_type.elem_type == TensorProto.UINT8
    }
    casts = [node for node in graph.node if node.op_type == "Cast" and node.input[0] in pictures]
    as_floats = {cast.input[0]: cast.output[0] for cast in casts}
    others = [node for node in graph.node if node not in casts]
    for node in others:
        if node.op_type == "Shape":
            node.input[0] = as_floats.get(node.input[0], node.input[0])
    del graph.node[:]
    graph.node.extend(casts + others)


def _gather_from_whole_shapes(model: onnx.ModelProto) -> None:
    """TensorRT 8.6 ignores the `start` and `end` of Shape, and gives every axis."""
    graph, typed = model.graph, onnx.shape_inference.infer_shapes(model).graph
    ranks = {
        value.name: len(value.type.tensor_type.shape.dim)
        for value in (*typed.input, *typed.value_info, *typed.output)
        if value.type.tensor_type.HasField("shape")
    }
    nodes = []
    for node in graph.node:
        nodes.append(node)
        if node.op_type != "Shape" or not node.attribute or node.input[0] not in ranks:
            continue
        bounds = {attribute.name: attribute.i for attribute in node.attribute}
        axes = np.arange(ranks[node.input[0]])[bounds.get("start") : bounds.get("end")]
        part = node.output[0]
        whole, indices = f"{part}_whole", f"{part}_axes"
        graph.initializer.append(numpy_helper.from_array(axes.astype(np.int64), indices))
        del node.attribute[:]
        node.output[0] = whole
        nodes.append(helper.make_node("Gather", [whole, indices], [part], f"{part}_gather"))
    del graph.node[:]
    graph.node.extend(nodes)


def make_portable(model: onnx.ModelProto, name: str) -> None:
    """In place, with the same outputs. What cannot be mended is logged: a CPU still runs it."""
    _read_shapes_after_casts(model.graph)
    _gather_from_whole_shapes(model)
    if remaining := objections(model):
        log.warning(
            "JetPack 6's TensorRT may refuse the %s graph (%s); export it again with the "
            "PyTorch version that pyproject.toml names under `dev`",
            name,
            "; ".join(remaining),
        )
