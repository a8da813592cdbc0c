"""The choice between TensorRT and ONNX Runtime."""

import importlib.util
import logging

from edge.core.choices import Backend, RunnerSettings
from edge.inference.networks import Network, cpu_graph
from edge.inference.runner import Runner

log = logging.getLogger(__name__)


def open_runner(network: Network, settings: RunnerSettings, callers: int = 1) -> Runner:
    """Where TensorRT is installed it has to work: a stand that fell back would miss frames.

    `callers` is the number of busy threads among which the processor's cores are shared.
    """
    graph = network.graph_path(settings.weights)
    runner: Runner
    if settings.backend is Backend.tensorrt or (
        settings.backend is Backend.auto and importlib.util.find_spec("tensorrt")
    ):
        from edge.inference.tensorrt_runner import open_verified_engine

        runner = open_verified_engine(graph, settings.engines.expanduser())
    else:
        from edge.inference.onnx_runner import OnnxRunner

        runner = OnnxRunner(cpu_graph(graph), callers)
    runner.overlap = settings.overlap
    log.info("%s runs on %s", graph, runner.backend)
    return runner
