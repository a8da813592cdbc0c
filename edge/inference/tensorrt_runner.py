"""TensorRT 8.6, 10 and 11 through pycuda."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge.inference import engine_files
from edge.inference.gpu import Gpu, the_gpu
from edge.inference.runner import Arrays, InferenceError, Pending, Runner

DTYPES = {"FLOAT": np.float32, "HALF": np.float16, "INT32": np.int32, "UINT8": np.uint8}
SLOTS = 4  # two frames in flight, of up to two runs each


@dataclass(frozen=True)
class _Buffer:
    pinned: np.ndarray
    device: Any

    def shaped(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.pinned[: math.prod(shape)].reshape(shape)


@dataclass
class _Slot:
    """One run's buffers. Its copies have a separate stream, and go on while another computes."""

    buffers: dict[str, _Buffer]
    copies: Any
    uploaded: Any
    computed: Any
    unclaimed: Arrays = field(default_factory=dict)  # outputs that nobody has asked for yet


class TensorRtRunner(Runner):
    """Buffers are sized once, for the largest input that the engine takes."""

    def __init__(self, gpu: Gpu, engine: bytes, precision: str) -> None:
        self.backend = f"tensorrt {gpu.platform.tensorrt} {precision}"
        self._gpu = gpu
        gpu.call(lambda: self._load(engine))

    def _load(self, serialised: bytes) -> None:
        trt = self._gpu.trt
        self._compute = self._gpu.cuda.Stream()
        self._runtime = trt.Runtime(self._gpu.logger)
        self._engine = engine = self._runtime.deserialize_cuda_engine(serialised)
        if engine is None:
            raise InferenceError(f"TensorRT cannot load the engine; {engine_files.REBUILD}")
        count = engine.num_optimization_profiles
        self._contexts = self._make_contexts(count)
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self._outputs = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.OUTPUT]
        self._largest = [
            {
                name: tuple(engine.get_tensor_profile_shape(name, profile)[2])
                for name in names
                if name not in self._outputs
            }
            for profile in range(count)
        ]
        for profile, context in enumerate(self._contexts):
            context.set_optimization_profile_async(profile, self._compute.handle)
            for name, shape in self._largest[profile].items():
                context.set_input_shape(name, shape)
        self._slots = [self._make_slot(names) for _ in range(SLOTS)]

    def _make_contexts(self, count: int) -> list[Any]:
        """They run on one stream, so one block of activation memory serves them all."""
        engine = self._engine
        is_recent = hasattr(engine, "device_memory_size_v2")  # TensorRT 10.1 and later
        size = engine.device_memory_size_v2 if is_recent else engine.device_memory_size
        contexts = [
            engine.create_execution_context(
                self._gpu.trt.ExecutionContextAllocationStrategy.USER_MANAGED
            )
            if is_recent
            else engine.create_execution_context_without_device_memory()
            for _ in range(count)
        ]
        if None in contexts:
            raise InferenceError("TensorRT cannot prepare the engine (its log above says why)")
        self._activations = self._gpu.cuda.mem_alloc(size)
        for context in contexts:
            if is_recent:
                context.set_device_memory(int(self._activations), size)
            else:
                context.device_memory = int(self._activations)
        return contexts

    def _make_slot(self, names: list[str]) -> _Slot:
        cuda, buffers = self._gpu.cuda, {}
        for name in names:
            count = math.prod(self._contexts[-1].get_tensor_shape(name))
            pinned = cuda.pagelocked_empty(count, DTYPES[self._engine.get_tensor_dtype(name).name])
            buffers[name] = _Buffer(pinned, cuda.mem_alloc(pinned.nbytes))
        events = (cuda.Event(cuda.event_flags.DISABLE_TIMING) for _ in range(2))
        return _Slot(buffers, cuda.Stream(), *events)

    def _start(self, inputs: Arrays) -> Pending:
        slot = self._free_slot()
        slot.unclaimed = outputs = self._gpu.call(lambda: self._enqueue(slot, inputs))

        def claim() -> Arrays:
            if slot.unclaimed is outputs:
                self._gpu.call(slot.copies.synchronize)
                slot.unclaimed = {}
            return outputs

        return claim

    def _free_slot(self) -> _Slot:
        index = next((i for i, slot in enumerate(self._slots) if not slot.unclaimed), 0)
        self._slots.append(slot := self._slots.pop(index))
        if slot.unclaimed:
            # A photo of many tiles fills every slot, so the oldest outputs make way.
            self._gpu.call(slot.copies.synchronize)
            slot.unclaimed.update({name: view.copy() for name, view in slot.unclaimed.items()})
        return slot

    def _enqueue(self, slot: _Slot, inputs: Arrays) -> Arrays:
        cuda, compute = self._gpu.cuda, self._compute
        # The first profile is static, and the last takes any shape.
        is_usual = {name: array.shape for name, array in inputs.items()} == self._largest[0]
        context = self._contexts[0 if is_usual else -1]
        for name, array in inputs.items():
            if not context.set_input_shape(name, array.shape):
                raise InferenceError(f"the engine does not take {name} of shape {array.shape}")
            staged = slot.buffers[name].shaped(array.shape)
            np.copyto(staged, array)
            cuda.memcpy_htod_async(slot.buffers[name].device, staged, slot.copies)
        for name, buffer in slot.buffers.items():
            context.set_tensor_address(name, int(buffer.device))
        compute.wait_for_event(slot.uploaded.record(slot.copies))
        if not context.execute_async_v3(compute.handle):
            raise InferenceError("TensorRT cannot run the engine (its log above says why)")
        slot.copies.wait_for_event(slot.computed.record(compute))
        outputs = {}
        for name in self._outputs:
            outputs[name] = slot.buffers[name].shaped(tuple(context.get_tensor_shape(name)))
            cuda.memcpy_dtoh_async(outputs[name], slot.buffers[name].device, slot.copies)
        return outputs

    def close(self) -> None:
        self._gpu.call(self._release)

    def _release(self) -> None:
        for slot in self._slots:
            slot.copies.synchronize()
            for buffer in slot.buffers.values():
                buffer.device.free()
            # A run that was never claimed still holds its slot, which must be freed on this thread.
            vars(slot).clear()
        del self._slots, self._contexts, self._engine, self._runtime, self._compute
        self._activations.free()


def open_verified_engine(graph: Path, folder: Path) -> TensorRtRunner:
    gpu = the_gpu()
    engine, sidecar = engine_files.read(graph, folder, gpu.platform)
    return TensorRtRunner(gpu, engine, sidecar["precision"])
