"""A graph's INT8 twin, which a CPU runs in about half the time."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from edge.inference.networks import PADDING_GREY, int8_path
from models.networks.blocks import INPUT_SCALE

PACKED_BYTES, PACKED = "packed_bytes", "packed"
TO_CHANNELS_FIRST, TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[np.ndarray]) -> None:
        self._inputs = ({"image": image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _two_outputs_at_once(kernel: np.ndarray) -> np.ndarray:
    """A 3x3 kernel of stride 2, as a 3x2 one over groups of four pixels."""
    wide = np.zeros((2, len(kernel), 3, 3, 8), np.float32)
    wide[0, ..., 3:6] = wide[1, ..., 5:8] = kernel
    return wide.reshape(-1, 3, 3, 2, 4).transpose(0, 4, 1, 2, 3).reshape(-1, 12, 3, 2)


def _pack_first_layer(graph: onnx.GraphProto) -> None:
    """ONNX Runtime's fast kernels need channels in fours, so four pixels become twelve channels."""
    nodes = list(graph.node)
    conv = next(node for node in nodes if node.op_type == "Conv")
    activation = next(node for node in nodes if conv.output[0] in node.input)
    if activation.op_type != "Relu" or list(helper.get_node_attr_value(conv, "strides")) != [2, 2]:
        return
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    kernel, bias = (numpy_helper.to_array(tensors[name]) for name in conv.input[1:])
    constants = {
        "packed_shape": np.array([0, 0, -1, 12]),
        "unpacked_shape": np.array([0, 0, -1, len(kernel)]),
        "byte_scale": np.array(INPUT_SCALE, np.float32),
        "byte_zero": np.array(PADDING_GREY, np.uint8),
        "packed_kernel": _two_outputs_at_once(kernel),
        "packed_bias": np.tile(bias, 2),
    }
    graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in constants.items()
    )
    steps: list[tuple[str, list[str], str, dict]] = [
        ("Reshape", ["packed_shape"], "in_fours", {}),
        ("Transpose", [], PACKED_BYTES, {"perm": TO_CHANNELS_FIRST}),
        ("DequantizeLinear", ["byte_scale", "byte_zero"], PACKED, {}),
        (
            "Conv",
            ["packed_kernel", "packed_bias"],
            "pairs",
            {"strides": [2, 1], "pads": [1, 1, 1, 0]},
        ),
        ("Relu", [], "active_pairs", {}),
        ("Transpose", [], "pairs_last", {"perm": TO_CHANNELS_LAST}),
        ("Reshape", ["unpacked_shape"], "unpacked", {}),
        ("Transpose", [], activation.output[0], {"perm": TO_CHANNELS_FIRST}),
    ]
    source, packed = "image", []
    for operation, others, output, attributes in steps:
        packed.append(
            helper.make_node(operation, [source, *others], [output], output, **attributes)
        )
        source = output
    for name in conv.input[1:]:
        graph.initializer.remove(tensors[name])
    del graph.node[:]
    graph.node.extend(packed + [node for node in nodes if node not in (conv, activation)])


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes before the prediction layers, which have no activation and stay in FP32."""
    rearranging = (node for node in graph.node if node.op_type in ("Transpose", "DepthToSpace"))
    predictions, names = {node.input[0] for node in rearranging}, []
    features: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv":
            in_trunk = node.output[0] not in predictions
        else:
            in_trunk = node.op_type != "Shape" and not features.isdisjoint(node.input)
        if in_trunk:
            names.append(node.name)
            features.update(node.output)
    return names


def _read_bytes_directly(model: onnx.ModelProto) -> onnx.ModelProto:
    """The picture's bytes are already the first layer's quantised input."""
    graph = model.graph
    again = {n.output[0] for n in graph.node if n.op_type == "QuantizeLinear" and PACKED in n.input}
    as_floats = {n.output[0] for n in graph.node if n.op_type == "Cast" and "image" in n.input}
    for node in graph.node:
        node.input[:] = [PACKED_BYTES if name in again else name for name in node.input]
        # Only TensorRT needs the whole picture cast to floats before it can read its shape.
        if node.op_type == "Shape" and node.input[0] in as_floats:
            node.input[0] = "image"
    # Extracting drops what no longer leads to an output.
    outputs = [output.name for output in graph.output]
    return onnx.utils.Extractor(model).extract_model(["image"], outputs)


def quantise(graph: Path, images: Iterable[np.ndarray]) -> None:
    """`images` set the range of each layer."""
    model, path = onnx.load(graph), int8_path(graph)
    _pack_first_layer(model.graph)
    # A black and a white pixel give the first layer the range of a byte.
    extremes = np.full((128, 128, 3), PADDING_GREY, np.uint8)
    extremes[0, 0], extremes[0, 1] = 0, 255
    logging.disable(logging.WARNING)  # its advice to pre-process, which the export has done
    try:
        quantization.quantize_static(
            model,
            path,
            _Pictures([extremes, *images]),
            per_channel=True,
            # Seven-bit weights, since full ones overflow on x86 processors without VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_quantize=_trunk(model.graph),
        )
    finally:
        logging.disable(logging.NOTSET)
    onnx.save(_read_bytes_directly(onnx.load(path)), path)
