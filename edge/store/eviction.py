"""What a full store gives up, and in which order. docs/reliability.md gives the reasons."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from edge.core.clock import DAY_S
from edge.store import gone, layout
from edge.store.layout import Bulk

SEASON_S = 180 * DAY_S  # 150 days, with a margin
TRAITS_SHARE = 0.5  # of the room; a season's traits need less at the default cap
BATCH = 100
DELIVERED = "sequence > 0 AND sequence NOT IN outbox"
LOCAL, ANY = "sequence < 0", "TRUE"


class Row(NamedTuple):
    sequence: int
    topic: str
    time: float
    bulky: int


def file_bytes(db: sqlite3.Connection) -> int:
    return db.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()[0]


def used_bytes(db: sqlite3.Connection) -> int:
    query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    return file_bytes(db) - db.execute(query).fetchone()[0]


def evict(db: sqlite3.Connection, target_bytes: float, now: float) -> int:
    """Gives how many unsent messages went."""
    dropped = 0
    if used_bytes(db) > target_bytes:
        for row in _most_expendable(db, target_bytes, now):
            was_unsent = db.execute("DELETE FROM outbox WHERE sequence = ?", row[:1]).rowcount
            dropped += was_unsent
            _give_up(db, row, delivered=row.sequence > 0 and not was_unsent)
            if used_bytes(db) <= target_bytes:
                break
    return dropped


def _most_expendable(db: sqlite3.Connection, target_bytes: float, now: float) -> Iterator[Row]:
    yield from _oldest(db, Bulk.curves, DELIVERED)
    spare_above_bytes = _curves_bytes(db) + TRAITS_SHARE * target_bytes
    yield from takewhile(
        lambda row: now - row.time > SEASON_S or used_bytes(db) > spare_above_bytes,
        _oldest(db, Bulk.traits, DELIVERED),
    )
    yield from _oldest(db, Bulk.curves, LOCAL)
    yield from _oldest(db, Bulk.curves, ANY)
    yield from _oldest(db, Bulk.traits, DELIVERED)
    yield from _oldest(db, Bulk.undelivered_ear_traits, LOCAL)
    yield from _oldest(db, Bulk.undelivered_ear_traits, ANY)
    yield from _oldest(db, Bulk.traits, LOCAL)
    yield from _oldest(db, Bulk.traits, ANY)


def _oldest(db: sqlite3.Connection, bulk: Bulk, condition: str) -> Iterator[Row]:
    """Each row must be given up before the next is asked for."""
    query = (
        "SELECT sequence, topic, time, bulky FROM messages INDEXED BY by_expendability "
        f"WHERE bulky = ? AND {condition} "
        f"ORDER BY sequence {'DESC' if condition == LOCAL else ''} LIMIT ?"
    )
    while rows := db.execute(query, (bulk.value, BATCH)).fetchall():
        yield from map(Row._make, rows)


def _curves_bytes(db: sqlite3.Connection) -> float:
    """Estimated from the newest, since adding all up would read the whole file."""
    curves = f"FROM messages WHERE bulky = {Bulk.curves.value}"
    newest = f"SELECT length(payload) AS size {curves} ORDER BY sequence DESC LIMIT {BATCH}"
    query = f"SELECT (SELECT count(*) {curves}) * avg(size) FROM ({newest})"
    return db.execute(query).fetchone()[0] or 0


def _give_up(db: sqlite3.Connection, row: Row, delivered: bool) -> None:
    """Trajectories lose only their paths, since no other message has each ear's traits."""
    if row.topic == layout.TRAJECTORIES and row.bulky == Bulk.curves:
        (payload,) = db.execute(
            "SELECT payload FROM messages WHERE sequence = ?", row[:1]
        ).fetchone()
        # A payload that the disk has spoilt must not keep the store full for good.
        with suppress(ValueError, KeyError, TypeError):
            bulk = Bulk.traits if delivered else Bulk.undelivered_ear_traits
            db.execute(
                "UPDATE messages SET bulky = ?, payload = ? WHERE sequence = ?",
                (bulk.value, layout.without_paths(payload), row.sequence),
            )
            return gone.note(db, gone.Gone(gone.TRAJECTORIES, row.time, row.time))
    db.execute("DELETE FROM messages WHERE sequence = ?", row[:1])
    for lost in gone.of_message(row.topic, row.time):
        gone.note(db, lost)
