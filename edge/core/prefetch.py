"""Threads that let one stage of work run while another does."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
READ_AHEAD = 2


class Workers(ThreadPoolExecutor):
    """With a count of 0, each job is done at once by its caller, where it can be timed."""

    def __init__(self, name: str, count: int) -> None:
        super().__init__(count or 1, name)
        self._count = count

    def submit(self, job: Callable[..., Item], /, *arguments: Any, **named: Any) -> Future[Item]:
        if self._count:
            return super().submit(job, *arguments, **named)
        done: Future[Item] = Future()
        done.set_result(job(*arguments, **named))
        return done


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next items on another thread, while the caller works on this one."""
    with ThreadPoolExecutor(1, "decoder") as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(READ_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
