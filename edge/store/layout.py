"""The store's file: its tables, their upgrades, and how a payload lies in a row."""

import gzip
import json
import sqlite3
from enum import IntEnum
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from edge.core.errors import UserError
from edge.store import gone

FILE_NAME, FORMAT_VERSION = "cropstand.sqlite", 2
TRAJECTORIES = "wheat/trajectories"
BULKY_TOPICS = {TRAJECTORIES, "corn/skeleton"}
IS_WHOLE = f"(bulky = 1 OR topic != '{TRAJECTORIES}')"  # as it was first encoded
# A message that is kept local has a negative sequence, which falls with time.
VERSION_1 = (
    """CREATE TABLE messages (
        sequence INTEGER PRIMARY KEY, topic TEXT NOT NULL, time REAL NOT NULL,
        bulky INTEGER NOT NULL, payload BLOB NOT NULL
    )""",
    "CREATE INDEX by_expendability ON messages (bulky DESC, sequence)",
    "CREATE INDEX by_capture ON messages (topic, time)",
    "CREATE TABLE outbox (sequence INTEGER PRIMARY KEY)",
    "CREATE TABLE state (key TEXT PRIMARY KEY, value NOT NULL)",
)
GZIP_START = b"\x1f\x8b"  # no JSON starts so

Body = dict[str, Any]


class Bulk(IntEnum):
    """The column `bulky`."""

    curves = 1
    traits = 0
    undelivered_ear_traits = -1  # all that is left of trajectories that no broker had


def version_of(db: sqlite3.Connection, path: Path) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise UserError(f"{path}: written by a newer cropstand")
    return version


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Within the caller's transaction. It rewrites no message, so it is quick at any size."""
    for statement in VERSION_1 if version < 1 else ():
        db.execute(statement)
    if version < 2:
        db.execute(gone.TABLE)
        for lost in gone.inferred(db):
            gone.note(db, lost)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def connect_on_full_disk(path: Path) -> sqlite3.Connection:
    """Reads without the shared index, which needs room. That is safe only while none writes."""
    log = Path(f"{path}-wal")
    how = "vfs=unix-none" if log.exists() and log.stat().st_size else "immutable=1"
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=ro&{how}", uri=True, check_same_thread=False
    )
    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
    return db


def without_paths(trajectories: bytes) -> bytes:
    """Only the ears' traits, compressed: about a hundredth of a 30 s window."""
    body = from_json(trajectories)
    del body["times_s"]
    for ear in body["ears"]:
        del ear["px"], ear["mm"]
    return gzip.compress(to_json(body), 6)


def decode(payload: bytes) -> Body:
    return json.loads(gzip.decompress(payload) if payload.startswith(GZIP_START) else payload)
