"""Iterators that let one stage of work run while another does."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
READ_AHEAD = 2


def one_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Gives each item only once the next has been made."""
    held: list[Item] = []
    for item in items:
        yield from held
        held = [item]
    yield from held


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next items on another thread, while the caller works on this one."""
    with ThreadPoolExecutor(1, "decoder") as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(READ_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
