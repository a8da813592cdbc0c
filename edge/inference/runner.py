"""The one interface through which pipelines run a network."""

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
    """For one thread at a time."""

    backend: str
    overlap = True

    def submit(self, inputs: Arrays) -> Pending:
        """Start a run, so that the caller can work meanwhile."""
        with timing.stage(timing.NETWORK):
            pending = self._start(inputs)
            if self.overlap:
                return pending
            outputs = {name: output.copy() for name, output in pending().items()}
            return lambda: outputs

    @timing.stage(timing.NETWORK)
    def run(self, inputs: Arrays) -> Arrays:
        return self._start(inputs)()

    @abstractmethod
    def _start(self, inputs: Arrays) -> Pending: ...

    @abstractmethod
    def close(self) -> None: ...
