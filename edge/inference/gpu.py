"""The GPU, behind the one thread that may touch its context."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from edge.inference.runner import InferenceError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Platform:
    """What an engine is tied to."""

    tensorrt: str
    device: str
    compute_capability: str


def _import(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise InferenceError(
            f"{module} cannot be imported ({error}); see docs/setup.md, "
            "or choose the onnxruntime back end"
        ) from error


class Gpu:
    def __init__(self) -> None:
        self.trt, self.cuda = _import("tensorrt"), _import("pycuda.driver")
        # TensorRT keeps the first logger it is given for the life of the process.
        self.logger = self.trt.Logger(self.trt.Logger.WARNING)
        self._thread = ThreadPoolExecutor(1, "gpu")
        try:
            self._thread.submit(self._open).result()
        except self.cuda.Error as error:
            raise InferenceError(
                f"CUDA cannot start ({error}); is this user in the video and render groups?"
            ) from error

    def _open(self) -> None:
        self.cuda.init()
        device = self.cuda.Device(0)
        capability = "{}.{}".format(*device.compute_capability())
        self.platform = Platform(self.trt.__version__, device.name(), capability)
        # TensorRT uses the primary context, so a new one would not hold its memory.
        self._context = device.retain_primary_context()

    def call(self, job: Callable[[], Result]) -> Result:
        def with_context() -> Result:
            # A context that is still pushed at exit aborts the process.
            self._context.push()
            try:
                return job()
            finally:
                self._context.pop()

        try:
            return self._thread.submit(with_context).result()
        except self.cuda.Error as error:
            raise InferenceError(f"CUDA failed: {error}") from error


@cache
def the_gpu() -> Gpu:
    return Gpu()
