"""Reads the history from a store, whether or not its daemon is running."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from edge.core.clock import EARLIEST_TIME
from edge.core.errors import UserError
from edge.store import gone, layout
from edge.store.gone import Gone
from edge.store.layout import Body, decode
from edge.store.reader import Reader

BATCH = 50  # short reads leave the daemon free to fold its log into the file


class Archive:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def between(self, topic: str, start: float, end: float) -> Iterator[Body]:
        """In order of capture. Old trajectories have only their ears' traits, and no paths."""
        query = (
            "SELECT time, sequence, payload FROM messages WHERE topic = ? AND time < ? "
            "AND (time, sequence) > (?, ?) ORDER BY time, sequence LIMIT ?"
        )
        after: tuple = (start, -np.inf)
        while rows := self.reader.rows(query, topic, end, *after, BATCH):
            after = rows[-1][:2]
            yield from (decode(payload) for *_, payload in rows)

    def gone(self, start: float, end: float) -> list[Gone]:
        """What was captured in that time, and is no longer held."""
        if self.reader.version == 1:
            stretches = self.reader.read(lambda db: list(gone.inferred(db)))
        else:
            stretches = [
                Gone(*row) for row in self.reader.rows("SELECT what, first, last FROM gone")
            ]
        return gone.joined(lost for lost in stretches if lost.first < end and lost.last >= start)

    def newest(self, topic: str, count: int) -> list[Body]:
        query = (
            "SELECT payload FROM messages WHERE topic = ? ORDER BY time DESC, sequence DESC LIMIT ?"
        )
        return [decode(payload) for (payload,) in self.reader.rows(query, topic, count)]

    def sampled(self, topic: str, count: int) -> Iterator[Body]:
        """The messages of up to `count` measurements, spread evenly over all that is stored."""
        rows = self.reader.rows

        def first_from(time: float) -> float | None:
            query = "SELECT min(time) FROM messages WHERE topic = ? AND time >= ?"
            return rows(query, topic, time)[0][0]

        if (first := first_from(EARLIEST_TIME)) is None:
            return
        ((last,),) = rows("SELECT max(time) FROM messages WHERE topic = ?", topic)
        for time in dict.fromkeys(map(first_from, np.linspace(first, last, count).tolist())):
            query = "SELECT payload FROM messages WHERE topic = ? AND time = ?"
            yield from (decode(payload) for (payload,) in rows(query, topic, time))


@contextmanager
def open_archive(directory: Path) -> Iterator[Archive]:
    path = directory / layout.FILE_NAME
    try:
        with closing(Reader(path)) as reader:
            yield Archive(reader)
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path}: {error}") from error
