"""Engine building and running through stand-ins, and through NVIDIA's real builder."""

import importlib
import json
import os
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

import build_engines
from edge.core.choices import RunnerSettings
from edge.core.config import Config
from edge.inference import engine_files, verification
from edge.inference.backends import open_runner
from edge.inference.builder import build_engine
from edge.inference.engines import from_onnx, make_engine
from edge.inference.gpu import the_gpu
from edge.inference.networks import CORN, NETWORKS, STEREO, WHEAT
from edge.inference.onnx_runner import OnnxRunner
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
        for name in ("tensorrt", "pycuda", "pycuda.driver", "torch2trt", "models.torch2trt_route"):
            sys.modules.pop(name, None)

    def install(version="10.3.0", broken=""):
        forget()
        monkeypatch.setenv("STAND_IN_TENSORRT", version)
        monkeypatch.setenv("STAND_IN_BROKEN", broken)
        monkeypatch.syspath_prepend(STAND_INS)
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
    with closing(open_runner(network, settings)) as runner:
        assert runner.backend == f"tensorrt {version} fp16"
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


@pytest.mark.parametrize("in_flight", [2, SLOTS + 3])
def test_runs_in_flight_keep_their_own_outputs(install, settings, in_flight):
    trt = install()
    make(WHEAT, settings)
    usual = PROFILES[WHEAT].usual["image"]
    scene = np.tile(verification.sample_inputs(WHEAT)[0]["image"], (1, 2, 2, 1))
    inputs = [{"image": scene[:, n : n + usual[1], : usual[2] if n % 2 else 320]} for n in range(7)]
    reference = OnnxRunner(WHEAT.graph_path(None))
    with closing(open_runner(WHEAT, settings)) as runner:
        trt.PROFILES_RUN.clear()
        for own, pending in [(own, runner.submit(own)) for own in inputs[:in_flight]]:
            found = pending()["ears"]
            np.testing.assert_allclose(found[:15, 0], reference.run(own)["ears"][:15, 0], atol=4e-3)
        assert any(np.shares_memory(found, pinned) for pinned in trt.driver.PINNED)
    assert trt.PROFILES_RUN[:2] == [1, 0]  # the camera's own shape runs on the static profile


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


def test_an_engine_that_never_verifies_is_not_written(install, settings):
    install(broken="fp16 fp32")
    with pytest.raises(InferenceError, match="even in FP32"):
        make(WHEAT, settings)
    assert not list(settings.engines.glob("*.engine"))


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


def test_non_finite_output_fails_verification():
    reference = OnnxRunner(WHEAT.graph_path(None))

    class Overflowing:
        def run(self, inputs):
            ears = reference.run(inputs)["ears"]
            ears[-1, 1] = np.nan
            return {"ears": ears}

    assert verification.disagreement(WHEAT, reference, Overflowing()) == 1


@pytest.mark.filterwarnings("ignore")
def test_torch2trt_builds_from_the_checkpoints(install, tmp_path):
    install("10.3.0")
    (tmp_path / "stand.yaml").write_text("stand: a\ncrop: wheat\ninference: {engines: engines}")
    build_engines.build(tmp_path / "stand.yaml", build_engines.Route.torch2trt)
    for network in (WHEAT, STEREO):
        assert (
            sidecar(engine_files.engine_path(network.graph_path(None), tmp_path / "engines"))[
                "converter"
            ]
            == "torch2trt"
        )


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
