"""Makes verified engines: FP16 if that builds and agrees with ONNX Runtime, else FP32."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edge.core.choices import RunnerSettings
from edge.inference import engine_files
from edge.inference.builder import Profile, build_engine
from edge.inference.gpu import the_gpu
from edge.inference.networks import Network, Shapes
from edge.inference.onnx_runner import OnnxRunner
from edge.inference.runner import InferenceError, Runner
from edge.inference.tensorrt_runner import TensorRtRunner
from edge.inference.verification import MAX_DISAGREEMENT, disagreement

log = logging.getLogger(__name__)

# Given the network, the settings, the shapes and whether to use FP16, gives a serialised engine.
Converter = Callable[[Network, RunnerSettings, Profile, bool], bytes]


def from_onnx(network: Network, settings: RunnerSettings, profile: Profile, half: bool) -> bytes:
    gpu, cache = the_gpu(), settings.engines.expanduser() / "timing.cache"
    return gpu.call(
        lambda: build_engine(
            gpu.trt, gpu.logger, network.graph_path(settings.weights), profile, half, cache
        )
    )


def _verify(network: Network, reference: Runner, engine: Runner, static: Shapes) -> float:
    share = disagreement(network, reference, engine, static)
    if share > MAX_DISAGREEMENT:
        raise InferenceError(
            f"the {network.name} engine differs from ONNX Runtime in {share:.0%} of its output"
        )
    return share


def verify_again(network: Network, settings: RunnerSettings, engine: Runner) -> dict[str, Any]:
    """Gives a stored engine's sidecar, with how far it disagrees today."""
    graph = network.graph_path(settings.weights)
    sidecar = engine_files.read(graph, settings.engines.expanduser(), the_gpu().platform)[1]
    with closing(OnnxRunner(graph)) as reference:
        try:
            share = _verify(network, reference, engine, sidecar["shapes"]["usual"])
        except InferenceError as error:
            raise InferenceError(f"{error}; {engine_files.REBUILD}") from error
    return sidecar | {"disagreement_now": share}


def make_engine(
    network: Network, settings: RunnerSettings, profile: Profile, convert: Converter
) -> Path:
    """An engine that fails verification is never written, so an earlier good one stays."""
    gpu, graph = the_gpu(), network.graph_path(settings.weights)
    folder = settings.engines.expanduser()
    folder.mkdir(parents=True, exist_ok=True)

    def attempt(precision: str) -> Path:
        log.info("building %s in %s, which can take minutes", network.name, precision)
        engine = convert(network, settings, profile, precision == "fp16")
        with closing(TensorRtRunner(gpu, engine, precision)) as runner:
            share = _verify(network, reference, runner, profile.usual)
        facts = {
            "precision": precision,
            "converter": convert.__name__.removeprefix("from_"),
            "cropstand": version("cropstand"),
            "verified_against": reference.backend,
            "disagreement": share,
            "shapes": asdict(profile),
        }
        return engine_files.write(graph, folder, engine, gpu.platform, facts)

    with closing(OnnxRunner(graph)) as reference:
        try:
            return attempt("fp16")
        except InferenceError as error:
            log.warning("%s; trying FP32", error)
        try:
            return attempt("fp32")
        except InferenceError as error:
            raise InferenceError(f"{error}, even in FP32") from error
