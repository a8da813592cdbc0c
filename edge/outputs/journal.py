"""Adds messages to the history in the store, from where they go to the broker."""

from collections.abc import Container, Iterable, Mapping
from functools import partial

from edge.core import host
from edge.outputs.messages.bodies import Message
from edge.store.database import Entry, Store


def record(
    store: Store,
    stand: str,
    messages: Iterable[Message],
    state: Mapping[str, str] | None = None,
    keep_local: Container[str] = (),
) -> bool:
    """Together with the state that led to them. False when there is no room."""
    clock = {"boot_id": host.boot_id(), "clock_synchronised": host.clock_is_synchronised()}

    def encode(message: Message, sequence: int) -> bytes:
        return message.encode(stand, sequence=sequence, **clock)

    entries = [
        Entry(m.topic, m.time.timestamp(), partial(encode, m), m.topic in keep_local)
        for m in messages
    ]
    return store.append(entries, state or {})
