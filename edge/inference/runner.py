"""The one interface through which pipelines run a network."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from edge.core import timing
from edge.core.errors import UserError

Arrays = dict[str, np.ndarray]
# Waits for a run's outputs. They may be the runner's buffers, which its next run reuses.
Pending = Callable[[], Arrays]


class InferenceError(UserError):
    """A network could not be loaded, built or run."""


class Runner(ABC):
    backend: str
    overlap = True
    _turn = threading.Lock()

    @timing.stage(timing.NETWORK)
    def submit(self, inputs: Arrays) -> Pending:
        """Start a run, so that the caller can work meanwhile. For one thread at a time."""
        if self.overlap:
            return self._start(inputs)
        outputs = self.run(inputs)
        return lambda: outputs

    @timing.stage(timing.NETWORK)
    def run(self, inputs: Arrays) -> Arrays:
        """Several threads may call this, and each keeps its outputs."""
        with self._turn:
            return {name: output.copy() for name, output in self._start(inputs)().items()}

    @abstractmethod
    def _start(self, inputs: Arrays) -> Pending: ...

    @abstractmethod
    def close(self) -> None: ...
