"""Engine building and running through stand-ins, and through NVIDIA's real builder."""

import importlib
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import build_engines
from edge.core.choices import RunnerSettings
from edge.core.config import Config
from edge.inference import engine_files, verification
from edge.inference.backends import open_runner
from edge.inference.builder import build_engine
from edge.inference.engines import from_onnx, make_engine, verify_again
from edge.inference.gpu import the_gpu
from edge.inference.networks import CORN, NETWORKS, STEREO, WHEAT
from edge.inference.onnx_runner import OnnxRunner
from edge.inference.parser_limits import objections
from edge.inference.runner import InferenceError
from edge.inference.tensorrt_runner import SLOTS
from tests.support import STAND_INS

PROFILES = {
    n: p
    for crop in ("corn", "wheat")
    for n, p in build_engines.profiles(Config(stand="a", crop=crop)).items()
}


@pytest.fixture
def install(monkeypatch):
    def forget():
        the_gpu.cache_clear()
        for name in list(sys.modules):
            if name.split(".")[0] in ("tensorrt", "pycuda", "torch2trt"):
                del sys.modules[name]
        sys.modules.pop("models.torch2trt_route", None)

    def install(version="10.3.0", broken=""):
        forget()
        monkeypatch.setenv("STAND_IN_TENSORRT", version)
        monkeypatch.setenv("STAND_IN_BROKEN", broken)
        monkeypatch.syspath_prepend(STAND_INS)
        monkeypatch.setitem(sys.modules, "onnx_graphsurgeon", SimpleNamespace())
        return importlib.import_module("tensorrt")

    yield install
    forget()


@pytest.fixture
def settings(tmp_path):
    return RunnerSettings(engines=tmp_path)


def make(network, settings):
    return make_engine(network, settings, PROFILES[network], from_onnx)


def sidecar(engine):
    return json.loads(engine.with_suffix(".json").read_text())


@pytest.mark.parametrize(
    ("version", "network"), [("8.6.2", WHEAT), ("10.3.0", CORN), ("11.1.0", STEREO)]
)
def test_a_built_engine_runs_like_onnx_runtime(install, settings, version, network):
    trt = install(version)
    assert sidecar(make(network, settings))["precision"] == "fp16"
    assert sorted(trt.PROFILES_RUN) == [0, 1]  # both were verified
    with closing(open_runner(network, settings)) as runner:
        assert runner.backend == f"tensorrt {version} fp16"
        activations = [m for m in trt.driver.MEMORY.values() if len(m) == trt.ACTIVATION_BYTES]
        assert len(activations) == 1  # shared by both profiles
        allocations = len(trt.driver.MEMORY), len(trt.driver.PINNED)
        shares = []
        reference = OnnxRunner(network.graph_path(None))
        elsewhere = threading.Thread(
            target=lambda: shares.append(verification.disagreement(network, reference, runner))
        )
        elsewhere.start()
        elsewhere.join()
        assert shares[0] <= verification.MAX_DISAGREEMENT
        assert allocations == (len(trt.driver.MEMORY), len(trt.driver.PINNED))
    assert len(trt.driver.THREADS) == 1
    assert not trt.driver.MEMORY
    assert not trt.driver.PUSHED


def test_threads_that_share_an_engine_each_keep_their_own_outputs(install, settings):
    install()
    make(WHEAT, settings)
    scene = verification.sample_inputs(WHEAT)[0]["image"]
    inputs = [{"image": np.roll(scene, 9 * n, 2)} for n in range(2 * SLOTS)]
    with closing(open_runner(WHEAT, settings)) as runner, ThreadPoolExecutor(3) as threads:
        together = list(threads.map(runner.run, inputs))
        for sample, outputs in zip(inputs, together, strict=True):
            np.testing.assert_array_equal(outputs["ears"], runner.run(sample)["ears"])


@pytest.mark.parametrize("in_flight", [2, SLOTS + 3])
def test_runs_in_flight_keep_their_outputs_apart(install, settings, in_flight):
    trt = install()
    make(WHEAT, settings)
    usual = PROFILES[WHEAT].usual["image"]
    scene = np.tile(verification.sample_inputs(WHEAT)[0]["image"], (1, 2, 3, 1))
    inputs = [{"image": scene[:, n : n + usual[1], : usual[2] if n % 2 else 320]} for n in range(7)]
    reference = OnnxRunner(WHEAT.graph_path(None))
    with closing(open_runner(WHEAT, settings)) as runner:
        trt.PROFILES_RUN.clear()
        for sample, pending in [(sample, runner.submit(sample)) for sample in inputs[:in_flight]]:
            found = pending()["ears"]
            expected = reference.run(sample)["ears"]
            np.testing.assert_allclose(found[:15, 0], expected[:15, 0], atol=4e-3)
        assert any(np.shares_memory(found, pinned) for pinned in trt.driver.PINNED)
    assert trt.PROFILES_RUN[:2] == [1, 0]  # the camera's shape runs on the static profile


def test_tensorrt_8_is_held_to_fp32_for_coordinates(install, settings):
    trt = install("8.6.2")
    make(WHEAT, settings)
    network, config = trt.BUILDS[0]
    assert "FP16" in config.flags
    assert {layer.precision for layer in network.layers if layer.operation in ("Exp", "TopK")} == {
        trt.float32
    }
    assert {layer.precision for layer in network.layers if layer.operation == "Conv"} == {None}


def test_a_wrong_fp16_engine_is_rebuilt_in_fp32_with_the_timing_cache(install, settings):
    trt = install(broken="fp16")
    assert sidecar(make(WHEAT, settings))["precision"] == "fp32"
    assert [config.cache.content for _, config in trt.BUILDS] == [b"", b"10.3.0+"]


def test_a_failed_fp16_build_falls_back_to_fp32(install, settings):
    install(broken="unbuildable-half")
    assert sidecar(make(WHEAT, settings))["precision"] == "fp32"


@pytest.mark.parametrize("version", ["8.6.2", "10.3.0"])
def test_a_graph_exported_by_the_first_release_still_builds(install, tmp_path, version):
    install(version)
    model = onnx.load(WHEAT.graph_path(None))
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for shape, gather in pairwise(list(model.graph.node)):
        if shape.op_type == "Shape":  # that release read one axis at a time from the bytes
            axis = onnx.numpy_helper.to_array(stored[gather.input[1]]).item()
            model.graph.initializer.remove(stored[gather.input[1]])
            source = "image" if shape.input[0] == model.graph.node[0].output[0] else shape.input[0]
            shape.CopyFrom(
                onnx.helper.make_node("Shape", [source], gather.output, start=axis, end=axis + 1)
            )
            model.graph.node.remove(gather)
    assert "Shape reads bytes" in " ".join(objections(model))
    onnx.save(model, tmp_path / "wheat.onnx")
    settings = RunnerSettings(weights=tmp_path, engines=tmp_path)
    assert sidecar(make(WHEAT, settings))["precision"] == "fp16"


@pytest.mark.parametrize("broken", ["fp16 fp32", "static"])
def test_an_engine_that_never_verifies_is_not_written(install, settings, broken):
    install(broken=broken)
    with pytest.raises(InferenceError, match="even in FP32"):
        make(WHEAT, settings)
    assert not list(settings.engines.glob("*.engine"))


def test_an_engine_that_has_gone_wrong_since_is_caught(install, settings):
    install()
    make(WHEAT, settings)
    install(broken="static")
    with (
        closing(open_runner(WHEAT, settings)) as runner,
        pytest.raises(InferenceError, match=r"wheat engine differs .*build_engines"),
    ):
        verify_again(WHEAT, settings, runner)


def test_missing_stale_and_altered_engines_are_faults_not_fallbacks(install, settings):
    install("10.3.0")
    with pytest.raises(InferenceError, match=r"no verified engine.*build_engines\.py"):
        open_runner(WHEAT, settings)
    engine = make(WHEAT, settings)
    install("10.16.2")
    with pytest.raises(InferenceError, match=r"built for tensorrt 10\.3\.0, not 10\.16\.2"):
        open_runner(WHEAT, settings)
    make(WHEAT, settings)
    engine.write_bytes(engine.read_bytes()[:-1])
    with pytest.raises(InferenceError, match="changed since it was verified"):
        open_runner(WHEAT, settings)


def test_a_user_without_the_gpu_is_told_about_groups(install, settings, monkeypatch):
    driver = install().driver

    def refuse():
        raise driver.Error("cuInit failed: no CUDA-capable device is detected")

    monkeypatch.setattr(driver, "init", refuse)
    with pytest.raises(InferenceError, match="video and render"):
        open_runner(WHEAT, settings)


def altered(change):
    """The shipped wheat network, with `change` applied to its rows."""
    runner = OnnxRunner(WHEAT.graph_path(None))
    return SimpleNamespace(run=lambda inputs: {"ears": change(runner.run(inputs)["ears"])})


def test_non_finite_output_fails_verification():
    overflowing = altered(lambda ears: np.vstack([ears[:-1], np.full(5, np.nan)]))
    assert verification.disagreement(WHEAT, altered(np.copy), overflowing) == 1


def test_weights_that_are_sure_of_nothing_are_still_compared():
    unsure = altered(lambda ears: ears * [0.01, 1, 1, 1, 1])
    shifted = altered(lambda ears: ears * [0.01, 1, 1, 1, 1] + [0, 3, 0, 3, 0])
    assert verification.disagreement(WHEAT, unsure, unsure) == 0
    assert verification.disagreement(WHEAT, unsure, shifted) > 0.9
    assert verification.disagreement(WHEAT, unsure, altered(np.zeros_like)) == 1
    with pytest.raises(InferenceError, match="no usable ears"):
        verification.disagreement(WHEAT, altered(np.zeros_like), altered(np.zeros_like))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("version", "crop"), [("8.6.2", "corn"), ("10.3.0", "wheat")])
def test_torch2trt_builds_from_the_checkpoints(install, tmp_path, version, crop):
    trt = install(version)
    (tmp_path / "stand.yaml").write_text(f"stand: a\ncrop: {crop}\ninference: {{engines: engines}}")
    build_engines.build(tmp_path / "stand.yaml", build_engines.Route.torch2trt)
    for network in (NETWORKS[crop], STEREO):
        engine = engine_files.engine_path(network.graph_path(None), tmp_path / "engines")
        assert sidecar(engine)["converter"] == "torch2trt"
    assert [objections(onnx.load_from_string(built.graph)) for built, _ in trt.BUILDS] == [[], []]


def test_torch2trt_says_that_it_cannot_work_on_11(install, tmp_path):
    install("11.1.0")
    with pytest.raises(InferenceError, match="cannot work on TensorRT 11"):
        build_engines.build(None, build_engines.Route.torch2trt, None, tmp_path)


@pytest.mark.parametrize("half", [True, False], ids=["fp16", "fp32"])
@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_the_real_builder_builds_every_shipped_graph(network, half, tmp_path, real_tensorrt):
    engine = build_engine(
        *real_tensorrt, network.graph_path(None), PROFILES[network], half, tmp_path / "timings"
    )
    assert len(engine) > network.graph_path(None).stat().st_size / 3


@pytest.fixture(scope="module")
def real_tensorrt():
    trt = (
        importlib.import_module("tensorrt_rtx")
        if os.environ.get("CI")
        else pytest.importorskip("tensorrt_rtx")
    )
    return trt, trt.Logger(trt.Logger.INTERNAL_ERROR)


@pytest.fixture
def real_torch2trt(install, real_tensorrt, monkeypatch):
    """NVIDIA's source on TensorRT-RTX, which builds without a GPU but cannot load an engine."""
    if not (source := os.environ.get("TORCH2TRT_SOURCE")):
        pytest.skip("set TORCH2TRT_SOURCE to a clone of torch2trt, and install onnx_graphsurgeon")
    install()
    the_gpu()
    rtx, graphs = real_tensorrt[0], []

    class Builder(rtx.Builder):
        def build_serialized_network(self, network, config):
            built = super().build_serialized_network(network, config)
            return built and SimpleNamespace(
                serialize=lambda: built, create_execution_context=object, num_io_tensors=0
            )

    class OnnxParser(rtx.OnnxParser):
        def parse(self, graph):
            graphs.append(graph)
            assert super().parse(graph), self.get_error(0)

    removed_in_11 = {
        "__version__": "10.3.0",
        "CalibrationAlgoType": SimpleNamespace(ENTROPY_CALIBRATION=None),
        "IInt8Calibrator": object,
        "NetworkDefinitionCreationFlag": SimpleNamespace(EXPLICIT_BATCH=0),
    }
    tensorrt = vars(rtx) | removed_in_11 | {"Builder": Builder, "OnnxParser": OnnxParser}
    sys.modules["tensorrt"] = SimpleNamespace(**tensorrt)
    del sys.modules["onnx_graphsurgeon"]
    monkeypatch.syspath_prepend(source)
    return importlib.import_module("models.torch2trt_route").from_torch2trt, graphs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_the_real_torch2trt_builds_a_graph_that_agrees(network, real_torch2trt, settings, tmp_path):
    convert, graphs = real_torch2trt
    engine = convert(network, settings, PROFILES[network], False)
    assert len(engine) > network.graph_path(None).stat().st_size / 3
    assert objections(onnx.load_from_string(graphs[0])) == []
    (tmp_path / "traced.onnx").write_bytes(graphs[0])
    traced, reference = OnnxRunner(tmp_path / "traced.onnx"), OnnxRunner(network.graph_path(None))
    taking_floats = SimpleNamespace(
        run=lambda inputs: traced.run({name: np.float32(array) for name, array in inputs.items()})
    )
    assert verification.disagreement(network, reference, taking_floats) < 0.002
