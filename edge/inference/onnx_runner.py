"""ONNX Runtime on the CPU."""

from pathlib import Path

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from edge.inference.runner import Arrays, InferenceError


class OnnxRunner:
    def __init__(self, graph: Path) -> None:
        self.backend = f"onnxruntime {onnxruntime.__version__}"
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the cores that decoding and tracking need between calls.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Memory plans are kept per input shape, and plant boxes come in every shape.
        options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except (
            failures.InvalidProtobuf,
            failures.InvalidGraph,
            failures.InvalidArgument,
            failures.Fail,
        ) as error:
            raise InferenceError(f"{graph}: not a usable ONNX graph") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))

    def close(self) -> None:
        del self._session
