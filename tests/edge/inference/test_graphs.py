"""Graphs against the limits of JetPack 6's parsers, and their FP16 twins."""

import numpy as np
import onnx
import onnxruntime
import pytest

from edge.inference.half_precision import to_half_precision
from edge.inference.networks import NETWORKS
from edge.inference.parser_limits import objections
from edge.inference.portable import make_portable

every_network = pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)


def graph_of(body, opset=17):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : {opset}]> '
        f"graph (uint8[1, H, W, 3] image) => (float[?] out) {{ {body} }}"
    )


@every_network
def test_both_parsers_take_the_shipped_graphs_in_both_precisions(network):
    model = onnx.load(network.graph_path(None))
    assert objections(model) == []
    assert objections(to_half_precision(model)) == []


@pytest.mark.parametrize(
    ("body", "objection"),
    [
        ("y = Shape(image)", "Shape reads bytes"),
        ("y = Cast<to = 6>(image)", "Cast reads bytes"),
        ("y = Shape<start = 1>(x)", "unsupported `start`"),
        ("y = Det(x)", "Det is not a known operator"),
        ("s = Shape(x) y = ReduceMax(s)", "ReduceMax reads INT64"),
        ("y = Conv(x, x)", "input 1 of Conv is computed"),
        ("y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(x)", "unsupported `dilations`"),
        ("y, i = MaxPool<kernel_shape = [2, 2]>(x)", "gives indices"),
        ("k = Constant<value = int64[1] {3841}>() y, i = TopK<axis = 1>(x, k)", "over 3840"),
    ],
)
def test_each_limit_is_named(body, objection):
    (found,) = objections(graph_of(f"x = Cast<to = 1>(image) {body}"))
    assert objection in found


def test_a_graph_that_cannot_be_mended_is_reported(caplog):
    make_portable(graph_of("out = Cast<to = 1>(image)", opset=18), "wheat")
    assert "may refuse the wheat graph (opset 18 is newer than 17)" in caplog.text


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [("start = 1, end = 2", [5]), ("start = -2", [7, 3]), ("end = -1", [1, 5, 7])],
)
def test_shapes_are_rewritten_once_and_keep_their_values(bounds, expected):
    model = graph_of(f"s = Shape<{bounds}>(image) x = Cast<to = 1>(image) out = Cast<to = 1>(s)")
    make_portable(model, "wheat")
    onnx.checker.check_model(model)
    assert objections(model) == []
    mended = model.SerializeToString()
    picture = {"image": np.zeros((1, 5, 7, 3), np.uint8)}
    assert onnxruntime.InferenceSession(mended).run(None, picture)[0].tolist() == expected
    make_portable(model, "wheat")
    assert model.SerializeToString() == mended


@every_network
def test_half_precision_graphs_convolve_in_fp16_and_decode_in_fp32(network):
    halved = to_half_precision(onnx.load(network.graph_path(None)))
    assert halved.ByteSize() < 0.6 * network.graph_path(None).stat().st_size
    graph = onnx.shape_inference.infer_shapes(halved, check_type=True).graph
    halves = {
        v.name for v in graph.value_info if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    }
    assert all(node.output[0] in halves for node in graph.node if node.op_type == "Conv")
    assert not any(
        node.output[0] in halves
        for node in graph.node
        if node.op_type in ("Exp", "Softmax", "TopK", "ReduceSum")
    )
