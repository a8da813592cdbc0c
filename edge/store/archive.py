"""Reads the history from a store, whether or not its daemon is running."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.clock import EARLIEST_TIME
from edge.core.errors import UserError
from edge.store.database import FILE_NAME, FORMAT_VERSION

BATCH = 50

Body = dict[str, Any]


class Archive:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def between(self, topic: str, start: float, end: float) -> Iterator[Body]:
        """In order of capture. Short reads leave the daemon free to fold its log into the file."""
        query = (
            "SELECT time, sequence, payload FROM messages WHERE topic = ? AND time < ? "
            "AND (time, sequence) > (?, ?) ORDER BY time, sequence LIMIT ?"
        )
        after = (start, 0)
        while rows := self._db.execute(query, (topic, end, *after, BATCH)).fetchall():
            after = rows[-1][:2]
            yield from (json.loads(payload) for *_, payload in rows)

    def newest(self, topic: str, count: int) -> list[Body]:
        query = (
            "SELECT payload FROM messages WHERE topic = ? ORDER BY time DESC, sequence DESC LIMIT ?"
        )
        return [json.loads(payload) for (payload,) in self._db.execute(query, (topic, count))]

    def sampled(self, topic: str, count: int) -> Iterator[Body]:
        """The messages of up to `count` measurements, spread evenly over all that is stored."""

        def first_from(time: float) -> float | None:
            query = "SELECT min(time) FROM messages WHERE topic = ? AND time >= ?"
            return self._db.execute(query, (topic, time)).fetchone()[0]

        if (first := first_from(EARLIEST_TIME)) is None:
            return
        (last,) = self._db.execute(
            "SELECT max(time) FROM messages WHERE topic = ?", (topic,)
        ).fetchone()
        for time in dict.fromkeys(map(first_from, np.linspace(first, last, count).tolist())):
            query = "SELECT payload FROM messages WHERE topic = ? AND time = ?"
            yield from (
                json.loads(payload)
                for (payload,) in self._db.execute(query, (topic, time)).fetchall()
            )


@contextmanager
def open_archive(directory: Path) -> Iterator[Archive]:
    path = directory / FILE_NAME
    path.stat()
    database = None
    try:
        database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise UserError(f"{path}: written by a newer cropstand")
        yield Archive(database)
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path}: {error}") from error
    finally:
        if database:
            database.close()
