"""Rewrites an FP32 graph so that convolutions run in FP16 and coordinates stay in FP32.

TensorRT 11 has no FP16 flag: it takes each layer's precision from the graph's types.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ALWAYS_HALF = {"Conv", "ConvTranspose"}
# These lose nothing in FP16, and use it when all their data already comes that way.
# Each is given with the number of its inputs that are data rather than shapes or indices.
FOLLOWERS = {
    "Add": 2, "Mul": 2, "Concat": None, "Relu": 1, "LeakyRelu": 1, "MaxPool": 1, "AveragePool": 1,
    "Resize": 1, "Split": 1, "Slice": 1, "Reshape": 1, "Transpose": 1, "Gather": 1,
}  # fmt: skip


def to_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    halves: set[str] = set()
    casts: dict[str, str] = {}
    nodes = []

    def as_type(name: str, half: bool) -> str:
        if not name or (name in halves) == half:
            return name
        if name not in casts:
            casts[name] = f"{name}_{'fp16' if half else 'fp32'}"
            if name in stored:
                # The parser wants a convolution's weights stored: 8.6 refuses a computed bias.
                rounded = numpy_helper.to_array(stored[name]).astype(np.float16)
                stored[casts[name]] = numpy_helper.from_array(rounded, casts[name])
            else:
                target = TensorProto.FLOAT16 if half else TensorProto.FLOAT
                nodes.append(helper.make_node("Cast", [name], [casts[name]], to=target))
        return casts[name]

    outputs = {output.name for output in graph.output}
    for node in list(graph.node):
        data = node.input[: FOLLOWERS.get(node.op_type)]
        half = outputs.isdisjoint(node.output) and (
            node.op_type in ALWAYS_HALF or (node.op_type in FOLLOWERS and halves.issuperset(data))
        )
        node.input[: len(data)] = [as_type(name, half) for name in data]
        if half:
            halves.update(node.output)
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    del graph.node[:], graph.value_info[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(tensor for name, tensor in stored.items() if name in used)
    return result
