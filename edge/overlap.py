"""Iterators that let one stage of work run while another does."""

import queue
import threading
from collections.abc import Iterable, Iterator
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
    """Decodes the next frames while this one is measured."""
    ready: queue.Queue[Item | BaseException] = queue.Queue(READ_AHEAD)

    def read() -> None:
        try:
            while True:
                ready.put(next(items))
        except BaseException as ending:
            ready.put(ending)

    threading.Thread(target=read, name="decoder", daemon=True).start()
    while not isinstance(item := ready.get(), BaseException):
        yield item
    if not isinstance(item, StopIteration):
        raise item
