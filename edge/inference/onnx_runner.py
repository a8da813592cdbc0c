"""ONNX Runtime on the CPU."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from edge.core import timing
from edge.inference.networks import INT8_SUFFIX, STEREO
from edge.inference.runner import Arrays, InferenceError, Pending, Runner


class OnnxRunner(Runner):
    def __init__(self, graph: Path, callers: int = 1) -> None:
        precision = "int8" if graph.name.endswith(INT8_SUFFIX) else "fp32"
        self.backend = f"onnxruntime {onnxruntime.__version__} {precision}"
        self._thread = ThreadPoolExecutor(1, "network")
        options = onnxruntime.SessionOptions()
        if callers > 1:
            options.intra_op_num_threads = max((os.cpu_count() or 1) // callers, 1)
        # Spinning threads would take the cores that decoding and tracking need between calls.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Memory plans are kept per input shape, and plant boxes come in every shape.
        options.enable_mem_pattern = False
        # A cost volume is large and seldom needed, so its memory goes back after each run.
        options.enable_cpu_mem_arena = graph.stem != STEREO.name
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except (
            failures.InvalidProtobuf,
            failures.InvalidGraph,
            failures.InvalidArgument,
            failures.NoSuchFile,
            failures.Fail,
        ) as error:
            raise InferenceError(f"{graph}: not a usable ONNX graph") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    @timing.stage(timing.NETWORK)
    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))

    def _start(self, inputs: Arrays) -> Pending:
        return self._thread.submit(self.run, inputs).result

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        del self._session
