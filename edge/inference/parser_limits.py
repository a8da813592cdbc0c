"""What the ONNX parsers of both TensorRT 8.6 and 10.3 accept: those of JetPack 6.

Later parsers accept more, so a build on a desktop proves nothing about these. The facts are from
onnx-tensorrt's operator table and importers, and from `DataType` in TensorRT's headers.
"""

from collections.abc import Iterator

import onnx
from onnx import TensorProto, helper, numpy_helper

MAX_OPSET = 17
MAX_TOP_ROWS = 3840

FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
NUMBERS = FLOATS | {TensorProto.INT32, TensorProto.INT64}  # 8.6 narrows INT64 by itself
ANY_TYPE = NUMBERS | {TensorProto.BOOL}
# The types that each operator takes as its first input.
OPERATORS = {
    operator: types
    for types, operators in [
        (
            FLOATS,
            "ArgMax ArgMin Atan AveragePool BatchNormalization Ceil Conv ConvTranspose Cos CumSum "
            "Einsum Elu Erf Exp Floor Gemm GlobalAveragePool GlobalMaxPool GridSample HardSigmoid "
            "HardSwish InstanceNormalization LeakyRelu Log LogSoftmax MatMul MaxPool PRelu Pow "
            "Reciprocal ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
            "ReduceProd ReduceSum Relu Resize Round Sigmoid Sin Softmax Softplus Sqrt Tanh TopK",
        ),
        (
            NUMBERS,
            "Abs Add Clip ConstantOfShape DepthToSpace Div Equal Greater GreaterOrEqual Less "
            "LessOrEqual Max Min Mod Mul Neg Pad Range ScatterElements ScatterND Sign "
            "SpaceToDepth Sub Sum",
        ),
        (
            ANY_TYPE,
            "And Cast Concat Constant Expand Flatten Gather GatherElements GatherND Identity Not "
            "Or Reshape Shape Size Slice Split Squeeze Tile Transpose Unsqueeze Where Xor",
        ),
    ]
    for operator in operators.split()
}
# The only values that these attributes may have. 8.6 ignores or misreads those that have none.
ATTRIBUTES: dict[tuple[str, str], list[object]] = {
    ("BatchNormalization", "training_mode"): [0],
    ("Constant", "value_int"): [],
    ("Constant", "value_ints"): [],
    ("MaxPool", "dilations"): [[1, 1], [1, 1, 1]],
    ("Pad", "mode"): [b"constant", b"edge", b"reflect"],
    ("Resize", "coordinate_transformation_mode"): [
        b"align_corners",
        b"asymmetric",
        b"half_pixel",
        b"pytorch_half_pixel",
    ],
    ("ScatterElements", "reduction"): [b"none"],
    ("ScatterND", "reduction"): [b"none"],
    ("Shape", "end"): [],
    ("Shape", "start"): [0],
}
# The positions of inputs that must be stored in the graph, not computed by it.
STORED_INPUTS = {
    "Conv": (1, 2),
    "ConvTranspose": (1, 2),
    "CumSum": (1,),
    "ReduceSum": (1,),
    "Slice": (3,),
    "Squeeze": (1,),
    "TopK": (1,),
    "Unsqueeze": (1,),
}


def _node_objections(
    node: onnx.NodeProto, types: dict[str, int], stored: dict[str, TensorProto]
) -> Iterator[str]:
    operator = node.op_type
    if operator not in OPERATORS:
        yield f"{operator} is not a known operator"
        return
    if TensorProto.UINT8 in map(types.get, node.input):
        if operator != "Cast" or types[node.output[0]] not in FLOATS:
            yield f"{operator} reads bytes that were not first cast to floats"
    elif node.input and (first := types.get(node.input[0])) and first not in OPERATORS[operator]:
        yield f"{operator} reads {TensorProto.DataType.Name(first)}"
    for attribute in node.attribute:
        allowed = ATTRIBUTES.get((operator, attribute.name))
        if allowed is not None and helper.get_attribute_value(attribute) not in allowed:
            yield f"{operator} has an unsupported `{attribute.name}`"
    for position, name in enumerate(node.input):
        if name and position in STORED_INPUTS.get(operator, ()) and name not in stored:
            yield f"input {position} of {operator} is computed, not stored"
    if operator == "MaxPool" and len(node.output) > 1:
        yield "MaxPool gives indices"
    rows = stored.get(node.input[1]) if operator == "TopK" else None
    if rows is not None and numpy_helper.to_array(rows).item() > MAX_TOP_ROWS:
        yield f"TopK keeps over {MAX_TOP_ROWS} rows"


def objections(model: onnx.ModelProto) -> list[str]:
    """Why either parser would refuse or misread the graph. Empty if both take it."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    stored = {tensor.name: tensor for tensor in graph.initializer} | {
        node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"
    }
    types = {name: tensor.data_type for name, tensor in stored.items()} | {
        value.name: value.type.tensor_type.elem_type
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    found = {text for node in graph.node for text in _node_objections(node, types, stored)}
    found.update(
        f"opset {opset.version} is newer than {MAX_OPSET}"
        for opset in model.opset_import
        if not opset.domain and opset.version > MAX_OPSET
    )
    return sorted(found)
