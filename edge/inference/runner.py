"""The one interface through which pipelines run a network, and the choice of back end."""

import importlib.util
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from edge.choices import DEFAULT_ENGINES, Backend
from edge.errors import UserError
from edge.inference.networks import Network

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


class InferenceError(UserError):
    """A network could not be loaded, built or run."""


class Runner(Protocol):
    backend: str

    def run(self, inputs: Arrays) -> Arrays:
        """Named inputs to named outputs, which stay valid after later calls."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class RunnerSettings:
    backend: Backend = Backend.auto
    weights: Path | None = None  # None: the shipped ones
    engines: Path = DEFAULT_ENGINES


def open_runner(network: Network, settings: RunnerSettings) -> Runner:
    """Where TensorRT is installed it has to work: a stand that fell back would miss frames."""
    graph = network.graph_path(settings.weights)
    runner: Runner
    if settings.backend is Backend.tensorrt or (
        settings.backend is Backend.auto and importlib.util.find_spec("tensorrt")
    ):
        from edge.inference.tensorrt_runner import open_verified_engine

        runner = open_verified_engine(graph, settings.engines.expanduser())
    else:
        from edge.inference.onnx_runner import OnnxRunner

        runner = OnnxRunner(graph)
    log.info("%s runs on %s", graph, runner.backend)
    return runner
