import cv2
import pytest

from edge.inference.networks import WHEAT, cpu_graph


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ({"AVX", "AVX2"}, "wheat.int8.onnx"),
        ({"NEON", "NEON_DOTPROD"}, "wheat.int8.onnx"),
        ({"SSE4.2", "AVX"}, "wheat.onnx"),
    ],
)
def test_int8_runs_only_where_it_is_faster(monkeypatch, features, name):
    monkeypatch.setattr(
        cv2, "checkHardwareSupport", lambda number: cv2.getHardwareFeatureName(number) in features
    )
    assert cpu_graph(WHEAT.graph_path(None)).name == name
