"""The history on disk, which is also the outbox. A message is committed before it is sent."""

import fcntl
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.core.errors import UserError
from edge.core.files import write_atomically
from edge.store import eviction, gone, layout
from edge.store.disk import HEADROOM_BYTES, LOG_BYTES, Disk, allocate

log = logging.getLogger(__name__)

RESERVED_SEQUENCES = 1000
SHRINK_BYTES = 20_000_000  # at most, with each measurement: a lowered cap must not stall the stand
PRAGMAS = (
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
    f"PRAGMA journal_size_limit = {LOG_BYTES}; PRAGMA wal_autocheckpoint = 250; "
    # Debian's SQLite would zero what is deleted, and need as much room in the log for that.
    "PRAGMA secure_delete = OFF"
)

Result = TypeVar("Result")


class Entry(NamedTuple):
    topic: str
    time: float  # Unix seconds
    encode: Callable[[int], bytes]  # given its sequence number
    local: bool = False  # never sent, so it takes no number that a subscriber would miss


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
        self.directory = directory
        self._path, self._max_bytes = directory / layout.FILE_NAME, max_bytes
        self._reservation_path = directory / "sequence"
        self._claim = (directory / "lock").open("a")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._claim.close()
            raise UserError(f"{directory}: another cropstand is using it") from None
        self._lock, self._disk = threading.RLock(), Disk(directory)
        self._reserved, self._read_only = 0, False
        # What a full disk kept from being written down.
        self._unsaved_acknowledgements: set[int] = set()
        self._unsaved_losses: list[gone.Gone] = []
        self._refused = 0
        self.fault: str | None = None
        self.damaged_file: Path | None = None
        try:
            self._connect()
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise UserError(f"{self._path}: {error}") from error
            self._start_afresh()

    def _connect(self) -> None:
        """With no room at all, the store can still be read, and its outbox sent."""
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        try:
            self._prepare()
            self._read_only = False
        except sqlite3.OperationalError as error:
            if "disk" not in str(error):  # "disk I/O error", "database or disk is full"
                raise
            self._db.close()
            self._disk.release_ballast()
            self._read_only, self.fault = True, str(error)
            self._db = layout.connect_on_full_disk(self._path)
            if not layout.version_of(self._db, self._path):
                self._db.close()
                self._db = sqlite3.connect(":memory:", check_same_thread=False)
                layout.upgrade(self._db, 0)

    def _prepare(self) -> None:
        db = self._db
        version = layout.version_of(db, self._path)
        db.executescript(PRAGMAS)
        with db:
            db.execute("BEGIN")
            layout.upgrade(db, version)
            if version == 0:
                # Numbers that an earlier file may have used are never used again.
                with suppress(FileNotFoundError, ValueError):
                    self._set("sequence", int(self._reservation_path.read_bytes()))
                    gone.note(db, gone.Gone(gone.EVERYTHING, -math.inf, time.time()))
        if self._disk.spare_bytes() > LOG_BYTES:
            # The log keeps these blocks, so that it can still be written on a full disk.
            allocate(Path(f"{self._path}-wal"), LOG_BYTES)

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

    def _count_on(self, key: str, step: int) -> int:
        """Gives the counter's value before the step."""
        before = int(self._get(key) or 0)
        self._set(key, before + step)
        return before

    def state(self, key: str) -> str | None:
        value = self._transact(lambda: self._get(key))
        return None if value is None else str(value)

    def append(self, entries: Sequence[Entry], state: Mapping[str, str]) -> bool:
        """Commit all of the messages and the state, or none. False when there is no room."""
        with self._lock:
            try:
                self._commit(entries, state)
            except sqlite3.OperationalError as error:
                self.fault, self._refused = str(error), self._refused + len(entries)
                lost = (lost for entry in entries for lost in gone.of_message(*entry[:2]))
                self._unsaved_losses = gone.joined([*self._unsaved_losses, *lost])
                log.error("%d messages could not be stored: %s", len(entries), error)
                return False
            self.fault, self._refused, self._unsaved_losses = None, 0, []
            self.acknowledge(())
            # With the log folded in, even a plain copy of the file holds this measurement.
            with suppress(sqlite3.DatabaseError):
                self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            return True

    def _commit(self, entries: Sequence[Entry], state: Mapping[str, str]) -> None:
        if self._read_only:
            self._db.close()
            self._connect()
        if self._read_only:
            raise sqlite3.OperationalError(self.fault)
        try:
            self._transact(lambda: self._write(entries, state, make_room=False))
        except sqlite3.OperationalError as error:
            if "full" not in str(error):
                raise
            self._disk.release_ballast()
            self._transact(lambda: self._write(entries, state, make_room=True))

    def _write(self, entries: Sequence[Entry], state: Mapping[str, str], make_room: bool) -> None:
        db, now = self._db, max((entry.time for entry in entries), default=0.0)
        size, used = eviction.file_bytes(db), eviction.used_bytes(db)
        spare, dropped = self._disk.spare_bytes(), self._refused
        if make_room:
            dropped += eviction.evict(db, max(0.9 * used, used - SHRINK_BYTES), now)
        added = self._insert(entries)
        for key, value in state.items():
            self._set(key, value)
        for lost in self._unsaved_losses:
            gone.note(db, lost)
        room = self._max_bytes
        if spare < 2 * added:
            # The file stops growing, and frees pages for the next measurement, with a margin.
            room = min(room, max(size - 2 * added, HEADROOM_BYTES / 4))
        dropped += eviction.evict(db, max(room, used - SHRINK_BYTES), now)
        self._count_on("dropped", dropped)

    def _insert(self, entries: Sequence[Entry]) -> int:
        """Gives the bytes added."""
        local = sum(entry.local for entry in entries)
        sequence = self._count_on("sequence", len(entries) - local)
        self._reserve(sequence + len(entries))
        numbers = {False: count(sequence + 1), True: count(self._count_on("local", -local) - local)}
        added = 0
        for entry in entries:
            number = next(numbers[entry.local])
            payload = entry.encode(number)
            row = (number, entry.topic, entry.time, entry.topic in layout.BULKY_TOPICS, payload)
            self._db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", row)
            if not entry.local:
                self._db.execute("INSERT INTO outbox VALUES (?)", (number,))
            added += len(payload)
        return added

    def _reserve(self, sequence: int) -> None:
        if sequence > self._reserved:
            reserved = sequence + RESERVED_SEQUENCES
            with suppress(OSError):  # on a full disk, the messages matter more
                write_atomically(self._reservation_path, str(reserved).encode())
                self._reserved = reserved

    def unsent(self, after: int, limit: int) -> list[Stored]:
        query = (
            "SELECT sequence, topic, payload FROM outbox CROSS JOIN messages USING (sequence) "
            "WHERE sequence > ? ORDER BY outbox.sequence"
        )

        def read() -> list[Stored]:
            with closing(self._db.execute(query, (after,))) as rows:
                waiting = (row for row in rows if row[0] not in self._unsaved_acknowledgements)
                return list(map(Stored._make, islice(waiting, limit)))

        return self._transact(read)

    def _change_outbox(self, statement: str, sequences: Iterable[int]) -> None:
        rows = [(sequence,) for sequence in sequences]
        self._transact(lambda: self._db.executemany(statement, rows))

    def acknowledge(self, sequences: Iterable[int]) -> None:
        unsaved = self._unsaved_acknowledgements
        with self._lock, suppress(sqlite3.OperationalError):
            unsaved.update(sequences)
            if unsaved and not self._read_only:
                self._change_outbox("DELETE FROM outbox WHERE sequence = ?", unsaved)
                unsaved.clear()

    def send_again(self, sequences: Sequence[int]) -> None:
        with self._lock, suppress(sqlite3.OperationalError):
            self._unsaved_acknowledgements.difference_update(sequences)
            self._change_outbox(
                "INSERT OR IGNORE INTO outbox SELECT sequence FROM messages "
                f"WHERE sequence = ? AND {layout.IS_WHOLE}",
                sequences,
            )

    def backlog(self) -> int:
        def read() -> int:
            (waiting,) = self._db.execute("SELECT count(*) FROM outbox").fetchone()
            return max(waiting - len(self._unsaved_acknowledgements), 0)

        return self._transact(read)

    def dropped_unsent(self) -> int:
        """Messages that no subscriber will ever get."""
        with self._lock:
            return int(self.state("dropped") or 0) + self._refused

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._claim.close()
