"""TensorRT 8.6, 10 and 11 through pycuda."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge.inference import engine_files
from edge.inference.gpu import Gpu, the_gpu
from edge.inference.runner import Arrays, InferenceError

DTYPES = {"FLOAT": np.float32, "HALF": np.float16, "INT32": np.int32, "UINT8": np.uint8}


@dataclass(frozen=True)
class _Buffer:
    pinned: np.ndarray
    device: Any

    def shaped(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.pinned[: math.prod(shape)].reshape(shape)


class TensorRtRunner:
    """Buffers are sized once, for the largest input that the engine takes."""

    def __init__(self, gpu: Gpu, engine: bytes, precision: str) -> None:
        self.backend = f"tensorrt {gpu.platform.tensorrt} {precision}"
        self._gpu = gpu
        gpu.call(lambda: self._load(engine))

    def _load(self, serialised: bytes) -> None:
        trt, cuda = self._gpu.trt, self._gpu.cuda
        self._runtime = trt.Runtime(self._gpu.logger)
        self._engine = engine = self._runtime.deserialize_cuda_engine(serialised)
        self._context = None if engine is None else engine.create_execution_context()
        if self._context is None:
            raise InferenceError(f"TensorRT cannot load the engine; {engine_files.REBUILD}")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self._outputs = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.OUTPUT]
        for name in names:
            if name not in self._outputs:
                self._context.set_input_shape(name, engine.get_tensor_profile_shape(name, 0)[2])
        self._buffers = {}
        for name in names:
            count = math.prod(self._context.get_tensor_shape(name))
            pinned = cuda.pagelocked_empty(count, DTYPES[engine.get_tensor_dtype(name).name])
            self._buffers[name] = _Buffer(pinned, cuda.mem_alloc(pinned.nbytes))
            self._context.set_tensor_address(name, int(self._buffers[name].device))

    def run(self, inputs: Arrays) -> Arrays:
        return self._gpu.call(lambda: self._execute(inputs))

    def _execute(self, inputs: Arrays) -> Arrays:
        cuda, stream, context = self._gpu.cuda, self._gpu.stream, self._context
        assert context is not None
        for name, array in inputs.items():
            if not context.set_input_shape(name, array.shape):
                raise InferenceError(f"the engine does not take {name} of shape {array.shape}")
            staged = self._buffers[name].shaped(array.shape)
            np.copyto(staged, array)
            cuda.memcpy_htod_async(self._buffers[name].device, staged, stream)
        if not context.execute_async_v3(stream.handle):
            raise InferenceError("TensorRT failed to run the engine; its log gives the cause")
        outputs = {}
        for name in self._outputs:
            outputs[name] = self._buffers[name].shaped(tuple(context.get_tensor_shape(name)))
            cuda.memcpy_dtoh_async(outputs[name], self._buffers[name].device, stream)
        stream.synchronize()
        return {name: staged.copy() for name, staged in outputs.items()}

    def close(self) -> None:
        self._gpu.call(self._release)

    def _release(self) -> None:
        for buffer in self._buffers.values():
            buffer.device.free()
        del self._buffers, self._context, self._engine, self._runtime


def open_verified_engine(graph: Path, folder: Path) -> TensorRtRunner:
    gpu = the_gpu()
    engine, precision = engine_files.read(graph, folder, gpu.platform)
    return TensorRtRunner(gpu, engine, precision)
