"""A range of the history, as an outbox that leaves the store unchanged."""

from collections.abc import Callable, Iterable

from edge.core.topics import HISTORY_TOPICS
from edge.store import layout
from edge.store.database import Stored
from edge.store.reader import Reader

Range = tuple[float, float]


class Selection:
    def __init__(self, reader: Reader, times: Range, sequences: Range) -> None:
        """`times` leaves out its end, and `sequences` includes it."""
        self._reader, self._times = reader, times
        self.on_progress: Callable[[int], None] = lambda _: None  # given the newest sequence
        self.delivered = 0
        # By topic, so that the index answers and the messages outside the range are not read.
        query = (
            "SELECT min(sequence), max(sequence) FROM messages INDEXED BY by_capture "
            "WHERE topic = ? AND time >= ? AND time < ? AND sequence BETWEEN max(?, 1) AND ?"
        )
        ends = [
            end
            for topic in HISTORY_TOPICS
            for end in reader.rows(query, topic, *times, *sequences)[0]
            if end is not None
        ]
        self.first, self.last = min(ends, default=1), max(ends, default=0)

    def unsent(self, after: int, limit: int) -> list[Stored]:
        query = (
            "SELECT sequence, topic, payload FROM messages NOT INDEXED "
            "WHERE sequence > ? AND sequence <= ? AND time >= ? AND time < ? "
            f"AND {layout.IS_WHOLE} ORDER BY sequence LIMIT ?"
        )
        rows = self._reader.rows(query, max(after, self.first - 1), self.last, *self._times, limit)
        return list(map(Stored._make, rows))

    def acknowledge(self, sequences: Iterable[int]) -> None:
        for sequence in sequences:
            self.delivered += 1
            self.on_progress(sequence)
