"""Moves an outbox over one connection, at a pace that subscribers can follow."""

import time
from collections import deque
from collections.abc import Iterable
from typing import Protocol

from edge.outputs.mqtt.connection import Connection, Receipt, discard_fault
from edge.store.database import Stored

# Sent without delay. Mosquitto queues 1,000 messages for a subscriber, and drops the rest.
BURST_MESSAGES = 200
SAVE_EVERY_S = 1.0  # each save is a write to the card
FIRST_RETRY_S, LONGEST_RETRY_S = 5.0, 600.0
# A broker that crashes forgets what it had acknowledged but not yet saved or passed on.
RESEND_S, RESEND_MESSAGES = 10.0, 1000


class Outbox(Protocol):
    def unsent(self, after: int, limit: int) -> list[Stored]: ...

    def acknowledge(self, sequences: Iterable[int]) -> None: ...


class Pace:
    """A token bucket."""

    def __init__(self, messages_per_s: float) -> None:
        self._messages_per_s = messages_per_s
        self._tokens, self._filled_at = float(BURST_MESSAGES), time.monotonic()

    def allowance(self) -> int:
        now = time.monotonic()
        earned = (now - self._filled_at) * self._messages_per_s
        self._tokens, self._filled_at = min(self._tokens + earned, BURST_MESSAGES), now
        return int(self._tokens)

    def spend(self) -> None:
        self._tokens -= 1


class Delivery:
    """What the broker refuses stays in the outbox, and holds up nothing else.

    The newest refused message of each topic is tried now and then. Once it passes, all are.
    """

    def __init__(self, outbox: Outbox, connection: Connection, prefix: str, pace: Pace) -> None:
        self._outbox, self._connection, self._prefix, self._pace = outbox, connection, prefix, pace
        self._sent_up_to, self._is_drained = 0, False
        self._unsaved: list[int] = []
        self._saved_at = time.monotonic()
        self._recent: deque[tuple[float, int]] = deque(maxlen=RESEND_MESSAGES)
        self._refused: dict[str, Receipt] = {}  # by topic
        self._to_retry: list[int] = []
        self._retry_s, self._retry_at = FIRST_RETRY_S, 0.0

    @property
    def fault(self) -> str | None:
        return next(map(discard_fault, self._refused.values()), None)

    @property
    def is_done(self) -> bool:
        return self._is_drained and self._connection.is_settled

    def step(self) -> None:
        self._retry()
        if (limit := min(self._connection.room, self._pace.allowance())) > 0:
            messages = self._outbox.unsent(self._sent_up_to, limit)
            self._is_drained = len(messages) < limit
            for message in messages:
                if self._connection.room <= 0:
                    self._is_drained = False
                    break
                self._send(message)
                self._sent_up_to = message.sequence
        self._connection.exchange()
        self._read_receipts()
        if self.is_done or time.monotonic() - self._saved_at > SAVE_EVERY_S:
            self.save()

    def _send(self, message: Stored) -> None:
        self._pace.spend()
        self._connection.send(self._prefix + message.topic, message.payload, message.sequence)

    def _retry(self) -> None:
        now = time.monotonic()
        if not self._refused:
            self._retry_s, self._retry_at = FIRST_RETRY_S, now + FIRST_RETRY_S
        elif now >= self._retry_at:
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            self._retry_at = now + self._retry_s
            self._to_retry = [receipt.sequence or 0 for receipt in self._refused.values()]
        while self._to_retry and self._connection.room > 0:
            sequence = self._to_retry.pop()
            for message in self._outbox.unsent(sequence - 1, 1):
                if message.sequence == sequence:
                    self._send(message)

    def _read_receipts(self) -> None:
        for receipt in self._connection.take_receipts():
            if receipt.sequence is None:
                continue
            if receipt.refusal:
                self._refused[receipt.topic] = receipt
                continue
            self._unsaved.append(receipt.sequence)
            self._recent.append((time.monotonic(), receipt.sequence))
            if (refused := self._refused.get(receipt.topic)) and refused[:2] == receipt[:2]:
                self._refused.clear()
                self.save()
                self._sent_up_to, self._is_drained = 0, False

    def save(self) -> None:
        self._read_receipts()
        if self._unsaved:
            self._outbox.acknowledge(self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()

    def in_doubt(self) -> list[int]:
        """What a broker that has just crashed may have lost."""
        return [sequence for when, sequence in self._recent if time.monotonic() - when < RESEND_S]
