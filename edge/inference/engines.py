"""Makes verified engines: FP16 if it agrees with ONNX Runtime, else FP32."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from edge.core.choices import RunnerSettings
from edge.inference import engine_files
from edge.inference.builder import Profile, build_engine
from edge.inference.gpu import the_gpu
from edge.inference.networks import Network
from edge.inference.onnx_runner import OnnxRunner
from edge.inference.runner import InferenceError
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


def make_engine(
    network: Network, settings: RunnerSettings, profile: Profile, convert: Converter
) -> Path:
    """An engine that fails verification is never written, so an earlier good one stays."""
    gpu, graph, folder = (
        the_gpu(),
        network.graph_path(settings.weights),
        settings.engines.expanduser(),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with closing(OnnxRunner(graph)) as reference:
        for precision in ("fp16", "fp32"):
            log.info("building %s in %s, which can take minutes", network.name, precision)
            engine = convert(network, settings, profile, precision == "fp16")
            with closing(TensorRtRunner(gpu, engine, precision)) as runner:
                share = disagreement(network, reference, runner)
            if share <= MAX_DISAGREEMENT:
                facts = {
                    "precision": precision,
                    "converter": convert.__name__.removeprefix("from_"),
                    "cropstand": version("cropstand"),
                    "verified_against": reference.backend,
                    "disagreement": share,
                    "shapes": asdict(profile),
                }
                return engine_files.write(graph, folder, engine, gpu.platform, facts)
            log.warning(
                "%s in %s differs from ONNX Runtime in %.0f%% of its output",
                network.name,
                precision,
                100 * share,
            )
    raise InferenceError(f"{graph}: its engine disagrees with ONNX Runtime even in FP32")
