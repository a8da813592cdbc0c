"""The history on disk, which is also the outbox. A message is committed before it is sent."""

import fcntl
import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.core.errors import UserError
from edge.core.files import write_atomically

log = logging.getLogger(__name__)

FILE_NAME, FORMAT_VERSION = "cropstand.sqlite", 1
BULKY_TOPICS = {"wheat/trajectories", "corn/skeleton"}
RESERVED_SEQUENCES = 1000
HEADROOM_BYTES = 24_000_000
SCHEMA = f"""
BEGIN;
CREATE TABLE messages (
    sequence INTEGER PRIMARY KEY, topic TEXT NOT NULL, time REAL NOT NULL,
    bulky INTEGER NOT NULL, payload BLOB NOT NULL
);
CREATE INDEX by_expendability ON messages (bulky DESC, sequence);
CREATE INDEX by_capture ON messages (topic, time);
CREATE TABLE outbox (sequence INTEGER PRIMARY KEY);
CREATE TABLE state (key TEXT PRIMARY KEY, value NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Result = TypeVar("Result")


class Entry(NamedTuple):
    topic: str
    time: float  # Unix seconds
    encode: Callable[[int], bytes]  # given its sequence number


class Stored(NamedTuple):
    sequence: int
    topic: str
    payload: bytes


def _is_damage(error: sqlite3.Error) -> bool:
    # Python raises the base class itself only for SQLITE_CORRUPT and SQLITE_NOTADB.
    return type(error) is sqlite3.DatabaseError


class Store:
    """Safe to share between threads. It outlives a full disk and a damaged file."""

    def __init__(self, directory: Path, max_bytes: float) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._path, self._max_bytes = directory / FILE_NAME, max_bytes
        self._reservation_path = directory / "sequence"
        self._claim = (directory / "lock").open("a")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._claim.close()
            raise UserError(f"{directory}: another cropstand is using it") from None
        self._lock = threading.RLock()
        self._reserved = 0
        self.lost = 0  # messages that a full disk refused
        self.fault: str | None = None
        self.damaged_file: Path | None = None
        self._ballast = directory / "ballast"
        self._weigh_ballast()
        try:
            self._connect()
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise UserError(f"{self._path}: {error}") from error
            self._start_afresh()

    def _weigh_ballast(self) -> int:
        """Holds some of the disk back, and lets it go when something else has filled the rest.

        Even deleting rows needs room for SQLite's log. Gives the free bytes.
        """
        free = shutil.disk_usage(self._path.parent).free
        if free < HEADROOM_BYTES / 4:
            self._ballast.unlink(missing_ok=True)
        elif free > 3 * HEADROOM_BYTES and not self._ballast.exists():
            with self._ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, HEADROOM_BYTES)
        return shutil.disk_usage(self._path.parent).free

    def _room_bytes(self) -> float:
        """The cap, or less when the disk is nearly full: the file then reuses its own pages."""
        growth = self._weigh_ballast() - HEADROOM_BYTES
        return min(self._max_bytes, max(self._path.stat().st_size + growth, HEADROOM_BYTES / 4))

    def _connect(self) -> None:
        self._db = db = sqlite3.connect(self._path, check_same_thread=False)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise UserError(f"{self._path}: written by a newer cropstand")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
            "PRAGMA journal_size_limit = 1000000; PRAGMA wal_autocheckpoint = 250"
        )
        if version == 0:
            db.executescript(SCHEMA)
            # Numbers that an earlier file may have used are never used again.
            with db, suppress(FileNotFoundError, ValueError):
                self._set("sequence", int(self._reservation_path.read_bytes()))

    def _start_afresh(self) -> None:
        self._db.close()
        self.damaged_file = self._path.with_name(f"damaged-{time.time_ns()}.sqlite")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(f"{self.damaged_file}{suffix}")
        log.error("the store was damaged and is kept as %s", self.damaged_file)
        self._connect()

    def _transact(self, work: Callable[[], Result]) -> Result:
        with self._lock:
            try:
                with self._db:
                    return work()
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
            self._start_afresh()
            with self._db:
                return work()

    def _get(self, key: str) -> int | str | None:
        row = self._db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _set(self, key: str, value: int | str) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, value))

    def state(self, key: str) -> str | None:
        value = self._transact(lambda: self._get(key))
        return None if value is None else str(value)

    def append(self, entries: Sequence[Entry], state: Mapping[str, str]) -> bool:
        """Commit all of the messages and the state, or none. False when there is no room."""

        def write(shrink: bool) -> None:
            if shrink:
                self._evict(0.9 * self._used_bytes())
            sequence = int(self._get("sequence") or 0)
            if sequence + len(entries) > self._reserved:
                reserved = sequence + len(entries) + RESERVED_SEQUENCES
                with suppress(OSError):  # on a full disk, the messages matter more
                    write_atomically(self._reservation_path, str(reserved).encode())
                    self._reserved = reserved
            for number, (topic, when, encode) in enumerate(entries, sequence + 1):
                row = (number, topic, when, topic in BULKY_TOPICS, encode(number))
                self._db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", row)
                self._db.execute("INSERT INTO outbox VALUES (?)", (number,))
            for key, value in {**state, "sequence": sequence + len(entries)}.items():
                self._set(key, value)  # type: ignore[arg-type]
            self._evict(self._room_bytes())

        try:
            try:
                self._transact(lambda: write(False))
            except sqlite3.OperationalError as error:
                if "full" not in str(error):
                    raise
                self._ballast.unlink(missing_ok=True)
                self._transact(lambda: write(True))
        except sqlite3.OperationalError as error:
            self.fault, self.lost = str(error), self.lost + len(entries)
            log.error("%d messages could not be stored: %s", len(entries), error)
            return False
        self.fault = None
        return True

    def _used_bytes(self) -> int:
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size

    def _evict(self, target_bytes: float) -> None:
        """Bulky messages go before traits, and old ones, which were sent first, before new."""
        dropped = 0
        while self._used_bytes() > target_bytes and (
            row := self._db.execute(
                "SELECT sequence FROM messages ORDER BY bulky DESC, sequence LIMIT 1"
            ).fetchone()
        ):
            self._db.execute("DELETE FROM messages WHERE sequence = ?", row)
            dropped += self._db.execute("DELETE FROM outbox WHERE sequence = ?", row).rowcount
        if dropped:
            self._set("dropped", int(self._get("dropped") or 0) + dropped)

    def unsent(self, after: int, limit: int) -> list[Stored]:
        query = (
            "SELECT sequence, topic, payload FROM outbox CROSS JOIN messages USING (sequence) "
            "WHERE sequence > ? ORDER BY outbox.sequence LIMIT ?"
        )
        return self._transact(
            lambda: [Stored(*row) for row in self._db.execute(query, (after, limit))]
        )

    def _change_outbox(self, statement: str, sequences: Iterable[int]) -> None:
        rows = [(sequence,) for sequence in sequences]
        # If a full disk refuses this, the worst that follows is a repeated message.
        with suppress(sqlite3.OperationalError):
            self._transact(lambda: self._db.executemany(statement, rows))

    def acknowledge(self, sequences: Iterable[int]) -> None:
        self._change_outbox("DELETE FROM outbox WHERE sequence = ?", sequences)

    def send_again(self, sequences: Iterable[int]) -> None:
        self._change_outbox(
            "INSERT OR IGNORE INTO outbox SELECT sequence FROM messages WHERE sequence = ?",
            sequences,
        )

    def backlog(self) -> int:
        return self._transact(lambda: self._db.execute("SELECT count(*) FROM outbox").fetchone()[0])

    def dropped_unsent(self) -> int:
        """Messages that no subscriber will ever get."""
        return int(self.state("dropped") or 0) + self.lost

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._claim.close()
