"""Replays a function's GPU work as one launch: small networks otherwise wait on Python."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")

EAGER_CALLS = 3  # cuDNN chooses its kernels, and optimisers make their state


class Replayed(Generic[Result]):
    """Every call must have the same shapes, and overwrites the result of the one before."""

    def __init__(self, work: Callable[[dict[str, Tensor]], Result]) -> None:
        self._work, self._calls = work, 0
        self._inputs: dict[str, Tensor] = {}
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, inputs: dict[str, Tensor]) -> Result:
        self._inputs = self._inputs or {name: tensor.cuda() for name, tensor in inputs.items()}
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor, non_blocking=True)
        self._calls += 1
        if self._calls <= EAGER_CALLS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                result = self._work(self._inputs)
            torch.cuda.synchronize()
            return result
        if self._calls == EAGER_CALLS + 1:
            # The data loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(self._graph, None, self._stream, "thread_local"):
                self._result = self._work(self._inputs)
        self._graph.replay()
        return self._result
