"""A graph's INT8 twin, which a CPU runs in about half the time."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from edge.inference.networks import int8_path


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[np.ndarray]) -> None:
        self._inputs = ({"image": image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes before the prediction layers, which have no activation and stay in FP32."""
    predicting = {
        name
        for node in graph.node
        if node.op_type in ("Transpose", "DepthToSpace")
        for name in node.input
    }
    names = []
    features: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv":
            in_trunk = node.output[0] not in predicting
        else:
            in_trunk = node.op_type != "Shape" and not features.isdisjoint(node.input)
        if in_trunk:
            names.append(node.name)
            features.update(node.output)
    return names


def quantise(graph: Path, images: Iterable[np.ndarray]) -> None:
    """`images` set the range of each layer."""
    logging.disable(logging.WARNING)  # its advice to pre-process, which the export has done
    try:
        quantization.quantize_static(
            graph,
            int8_path(graph),
            _Pictures(images),
            per_channel=True,
            # Seven-bit weights, since full ones overflow on x86 processors without VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_quantize=_trunk(onnx.load(graph).graph),
        )
    finally:
        logging.disable(logging.NOTSET)
