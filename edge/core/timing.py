"""Where a thread's time goes, by named stage. Stages cost next to nothing unless recorded."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

DECODING, RESIZING, NETWORK, OTHER = "decoding", "resizing", "network", "other"


class _Clock(threading.local):
    seconds: dict[str, float] | None = None
    stage, since = OTHER, 0.0

    def switch(self, stage: str) -> str:
        """Gives the stage that was running."""
        if self.seconds is not None:
            now = time.perf_counter()
            self.seconds[self.stage] += now - self.since
            self.since = now
        before, self.stage = self.stage, stage
        return before


_clock = _Clock()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Also a decorator. Time in a stage within this one counts only for that one."""
    outer = _clock.switch(name)
    try:
        yield
    finally:
        _clock.switch(outer)


@contextmanager
def recorded() -> Iterator[dict[str, float]]:
    """Gives this thread's seconds in each stage, complete once the block ends."""
    _clock.seconds, _clock.since = defaultdict(float), time.perf_counter()
    try:
        yield _clock.seconds
    finally:
        _clock.switch(_clock.stage)
        _clock.seconds = None
