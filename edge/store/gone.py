"""Which stretches of the history the store no longer holds, so that an export can say so."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from edge.core.clock import DAY_S

TABLE = """CREATE TABLE gone (
    what TEXT NOT NULL, day INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    PRIMARY KEY (what, day)
)"""
TRAITS, EAR_TRAITS, SKELETONS, TRAJECTORIES = "traits", "ear traits", "skeletons", "trajectories"
ALERTS, EVERYTHING = "alerts", "results"
# Of the topics that hold more, or other, than traits.
CONTENTS = {
    "corn/skeleton": (SKELETONS,),
    "wheat/trajectories": (TRAJECTORIES, EAR_TRAITS),
    "alert": (ALERTS,),
}
# The highest sequence that a store's first traits can have: curves come before them.
FIRST_TRAITS = {"corn/traits": 2, "wheat/traits": 100}


def _utc(time: float) -> str:
    return f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M:%S}"


@dataclass(frozen=True, order=True)
class Gone:
    what: str
    first: float  # Unix seconds of capture; -inf when it is not known
    last: float

    def __str__(self) -> str:
        start = f"from {_utc(self.first)}" if math.isfinite(self.first) else "up"
        return f"{self.what} {start} to {_utc(self.last)} UTC are gone from the store"


def of_message(topic: str, time: float) -> list[Gone]:
    return [Gone(what, time, time) for what in CONTENTS.get(topic, (TRAITS,))]


def note(db: sqlite3.Connection, lost: Gone) -> None:
    """One row a day, however much goes."""
    db.execute(
        "INSERT INTO gone VALUES (?, ?, ?, ?) ON CONFLICT (what, day) "
        "DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)",
        (lost.what, int(lost.last // DAY_S), lost.first, lost.last),
    )


def joined(stretches: Iterable[Gone]) -> list[Gone]:
    """Stretches less than a day apart become one."""
    result: list[Gone] = []
    for lost in sorted(stretches):
        if result and result[-1].what == lost.what and lost.first - result[-1].last <= DAY_S:
            result[-1] = replace(result[-1], last=max(result[-1].last, lost.last))
        else:
            result.append(lost)
    return result


def inferred(db: sqlite3.Connection) -> Iterator[Gone]:
    """Format 1 kept no record, but dropped in a known order: curves, then traits, oldest first."""

    def first_row(condition: str, *values: object) -> tuple | None:
        query = f"SELECT sequence, time, topic FROM messages WHERE {condition} LIMIT 1"
        return db.execute(query, values).fetchone()

    if (oldest := first_row("sequence > 0 ORDER BY sequence")) is None:
        return
    sequence, time, topic = oldest
    if sequence > FIRST_TRAITS.get(topic, 1):
        yield Gone(EVERYTHING, -math.inf, time)
    for curves, traits in (
        ("corn/skeleton", "corn/traits"),
        ("wheat/trajectories", "wheat/traits"),
    ):
        kept = first_row("topic = ? ORDER BY time", curves)
        before = ("topic = ? AND time < ? ORDER BY time", traits, kept[1] if kept else math.inf)
        first, last = first_row(*before), first_row(f"{before[0]} DESC", *before[1:])
        if first and last:
            yield from (Gone(what, first[1], last[1]) for what in CONTENTS[curves])
