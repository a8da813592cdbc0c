"""What commands ask of the broker, beside a daemon that may be running."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from edge.core.config import Mqtt
from edge.core.errors import UserError
from edge.core.topics import history_topics, prefix_of
from edge.outputs.mqtt.connection import Connection, DiscardedError, Session, connect, discard_fault
from edge.outputs.mqtt.delivery import Delivery, Outbox, Pace

PROBE_S = 5.0


@contextmanager
def _visit(
    settings: Mqtt, stand: str, topics: Iterable[str], patience_s: float
) -> Iterator[Connection]:
    session = Session(settings, f"cropstand-{stand}-{secrets.token_hex(4)}", topics)
    try:
        with closing(connect(session, patience_s)) as connection:
            yield connection
            connection.disconnect()
    except DiscardedError as error:
        raise UserError(str(error)) from error
    except (OSError, UnicodeError) as error:
        raise UserError(
            "{}:{}: {}; ".format(*settings.address, error)
            + "start the broker, or check mqtt.host, mqtt.port, mqtt.tls, the login and the "
            "broker's access list"
        ) from error


def probe(settings: Mqtt, stand: str) -> None:
    """Raises unless the broker takes a message of this stand."""
    topic = f"{prefix_of(stand)}probe"
    with _visit(settings, stand, [topic], PROBE_S) as connection:
        connection.send(topic, b"{}", sequence=0)
        while not (receipts := connection.take_receipts()):
            connection.exchange()
    if receipts[0].refusal:
        raise UserError(discard_fault(receipts[0]))


def deliver(settings: Mqtt, stand: str, outbox: Outbox) -> None:
    """Returns once the broker has taken every message."""
    with _visit(settings, stand, history_topics(stand), float("inf")) as connection:
        delivery = Delivery(outbox, connection, prefix_of(stand), Pace(settings.messages_per_s))
        while not (delivery.is_done or delivery.fault):
            delivery.step()
    if delivery.fault:
        raise UserError(delivery.fault)
