"""What any CUDA GPU can check without TensorRT: `python -m tests.benchmarks.gpu times|runner`.

The times are PyTorch's, in FP16 under CUDA graphs. `runner` needs pycuda: it runs the TensorRT
runner's real buffer, stream and event code, with PyTorch in the engine's place.
"""

import sys
import time
from contextlib import closing
from itertools import chain, pairwise
from types import SimpleNamespace

import numpy as np
import torch

from edge.inference.gpu import Gpu
from edge.inference.networks import NETWORKS, SHIPPED_WEIGHTS
from edge.inference.tensorrt_runner import SLOTS, TensorRtRunner
from models.export import blank_inputs
from models.networks import storage
from models.training.cuda_graph import EAGER_CALLS, Replayed
from tests.torch_runner import TorchRunner

REPEATS = 30
BOX = {"left": (1, 704, 640, 3), "right": (1, 704, 832, 3), "planes": (48,)}
# For each network: a whole 1080p eye or the plant's box, and what the pipeline does.
SHAPES = {
    "wheat": ({"image": (1, 1088, 1920, 3)}, {"image": (1, 512, 928, 3)}),
    "corn": ({"image": (1, 1088, 1920, 3)}, {"image": (1, 576, 960, 3)}),
    "stereo": (BOX, NETWORKS["stereo"].input_shapes(704 / 4, 640 / 4, 192 / 4)),
}


def half_runner(name, size=None):
    network = storage.create(name, size) if size else storage.load(name, SHIPPED_WEIGHTS)
    runner = TorchRunner(network, name, "cuda", half=True)
    for layer in runner.module.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
    return runner


def milliseconds(runner, shapes):
    inputs = {
        name: tensor.cuda() for name, tensor in zip(shapes, blank_inputs(shapes), strict=True)
    }
    replay = Replayed(runner.forward)
    for _ in range(EAGER_CALLS + 3):
        replay(inputs)
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(REPEATS):
        replay(inputs)
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - started) / REPEATS


def times():
    print(torch.cuda.get_device_name(), "| paper size | shipped, same input | shipped, as run")
    for name, (paper, deployed) in SHAPES.items():
        shipped = half_runner(name)
        runs = (half_runner(name, "paper"), paper), (shipped, paper), (shipped, deployed)
        print(name, *(f"{milliseconds(*run):.2f} ms" for run in runs), sep=" | ", flush=True)


class TorchEngine:
    """TensorRT's runtime, engine and context in one, for the wheat network at one shape."""

    num_optimization_profiles, num_io_tensors, device_memory_size = 1, 2, 256

    def __init__(self, _logger):
        self.shapes = {"image": SHAPES["wheat"][1]["image"], "ears": (3072, 5)}
        self._replay, self._tensors = Replayed(half_runner("wheat").forward), {}
        self.get_tensor_name, self.get_tensor_shape = list(self.shapes).__getitem__, self.shapes.get
        self.deserialize_cuda_engine = lambda _: self
        self.create_execution_context_without_device_memory = lambda: self
        self.set_optimization_profile_async = self.set_input_shape = lambda *_: True

    def get_tensor_mode(self, name):
        return name

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name="UINT8" if name == "image" else "FLOAT")

    def get_tensor_profile_shape(self, name, _profile):
        return [self.shapes[name]] * 3

    def set_tensor_address(self, name, address):
        kind = "|u1" if name == "image" else "<f4"
        memory = {
            "shape": self.shapes[name],
            "typestr": kind,
            "data": (address, False),
            "version": 2,
        }
        self._tensors[name] = torch.as_tensor(
            SimpleNamespace(__cuda_array_interface__=memory), device="cuda"
        )

    def execute_async_v3(self, stream):
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            self._tensors["ears"].copy_(
                self._replay({"image": self._tensors["image"].clone()})["ears"]
            )
        return True


def one_ahead(items):
    return (before for before, _ in pairwise(chain(items, [None])))


def runner():
    sys.modules["tensorrt"] = SimpleNamespace(
        __version__="none",
        Logger=type("Logger", (int,), {"WARNING": 0}),
        Runtime=TorchEngine,
        TensorIOMode=SimpleNamespace(OUTPUT="ears"),
    )
    gpu, rng = Gpu(), np.random.default_rng(0)
    frames = [{"image": rng.integers(256, size=(1, 512, 928, 3), dtype=np.uint8)} for _ in range(8)]
    with closing(TensorRtRunner(gpu, b"", "fp16")) as engine:
        for _ in range(2):  # the first round captures the graph
            expected = [engine.run(frame)["ears"].copy() for frame in frames]
        reference = half_runner("wheat")
        for frame, ears in zip(frames, expected, strict=True):
            np.testing.assert_allclose(ears[:20, 0], reference.run(frame)["ears"][:20, 0], 0.02)
        assert len(frames) > SLOTS
        for pending, ears in zip([engine.submit(frame) for frame in frames], expected, strict=True):
            np.testing.assert_array_equal(pending()["ears"], ears)

        free_bytes = gpu.call(gpu.cuda.mem_get_info)[0]
        for label, order in (("one at a time", iter), ("overlapped", one_ahead)):
            started = time.perf_counter()
            for index, pending in enumerate(order(map(engine.submit, frames * 100))):
                assert np.array_equal(pending()["ears"], expected[index % len(frames)])
            print(f"{label}: {1000 * (time.perf_counter() - started) / 800:.2f} ms a frame")
        print(f"{free_bytes - gpu.call(gpu.cuda.mem_get_info)[0]} bytes more on the GPU")


if __name__ == "__main__":
    {"times": times, "runner": runner}[sys.argv[1]]()
