"""One connection to the broker, which finds out whether each message was really taken.

MQTT 5 says so in its acknowledgements. MQTT 3.1.1 acknowledges even what it discards, so there a
message counts only once it has been heard back.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.core.config import Mqtt
from edge.outputs.mqtt.client import make_client

MQTT_5, MQTT_3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
IN_FLIGHT = 20
KEEPALIVE_S = 30
SILENCE_S = 60.0  # with messages waiting for acknowledgement
HANDSHAKE_S, HANDSHAKE_TRIPS = 2.0, 10  # amqtt misreads MQTT 5's greeting, and waits for more
AVOID_S = 60.0
ECHO_S = 10.0  # after an acknowledgement; a later echo still counts
REMEMBERED_ECHOES = 1000
POLL_S = 0.1
MAX_INBOUND_BYTES = 4096
PACKET_OVERHEAD_BYTES = 10  # around a topic and its payload
NO_ECHO, TOO_LARGE = "not heard back over MQTT 3.1.1", "larger than the broker allows"


class UnsupportedVersionError(ConnectionError):
    """The broker may not speak this version of MQTT."""


class DiscardedError(ConnectionError):
    """The broker refused a message, and the connection ended with that."""


class Receipt(NamedTuple):
    topic: str
    sequence: int | None
    size: int
    refusal: str | None = None


@dataclass(frozen=True)
class Session:
    """Topics are whole."""

    settings: Mqtt
    name: str
    checked_topics: Iterable[str]  # of the messages that are sent with a sequence
    listeners: Mapping[str, Callable[[bytes], None]] = field(default_factory=dict)
    status_topic: str | None = None  # for the will
    # By topic: a refusal that cost a connection, and until when the like of it is not sent.
    avoided: dict[str, tuple[Receipt, float]] = field(default_factory=dict)


def discard_fault(receipt: Receipt) -> str:
    return (
        f"{receipt.topic} is discarded ({receipt.refusal}); in the broker's settings, let this "
        f"stand read and write {'/'.join(receipt.topic.split('/')[:2])}/#, up to 256 kB a message"
    )


def _digest(topic: str, payload: bytes) -> tuple[str, bytes]:
    return topic, hashlib.sha256(payload).digest()


class Connection:
    """Each gets a new client, so no fault outlasts it."""

    def __init__(self, session: Session, protocol: MQTTProtocolVersion, patience_s: float) -> None:
        self._session, self.protocol = session, protocol
        self._silence_s, self._echo_s = min(SILENCE_S, patience_s), min(ECHO_S, patience_s)
        self._waiting: dict[int, Receipt] = {}  # by packet id
        self._unheard: dict[tuple[str, bytes], Receipt] = {}
        self._echo_deadlines: dict[Receipt, float] = {}
        self._receipts: list[Receipt] = []
        self._largest_taken: dict[str, int] = {}  # by topic
        self._last_answer: Receipt | None = None
        self._window, self._most_bytes = IN_FLIGHT, float("inf")
        self._heard_at, self._is_up = time.monotonic(), False
        self._failure: ConnectionError | None = None
        self._client = client = make_client(session.settings, session.name, protocol)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_publish, client.on_message = self._on_publish, self._on_message
        if session.status_topic:
            client.will_set(session.status_topic, "offline", qos=1, retain=True)

    def open(self) -> "Connection":
        started = time.monotonic()
        self._client.connect(*self._session.settings.address, KEEPALIVE_S)
        deadline = started + HANDSHAKE_S + HANDSHAKE_TRIPS * (time.monotonic() - started)
        try:
            # Else the end of each burst waits for the broker's delayed TCP acknowledgement.
            self._client.socket().setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)  # type: ignore[union-attr]
            while not self._is_up:
                self.exchange()
                is_unanswered = not self._client.is_connected() and time.monotonic() > deadline
                if is_unanswered and self.protocol is MQTT_5:
                    raise UnsupportedVersionError("no answer")
        except BaseException:
            self.close()
            raise
        return self

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: Any, properties: Any
    ) -> None:
        if reason.is_failure:
            is_version = reason == "Unsupported protocol version"
            kind = UnsupportedVersionError if is_version else ConnectionError
            self._failure = kind(f"the broker refused the connection: {reason}")
            return
        self._window = min(IN_FLIGHT, getattr(properties, "ReceiveMaximum", IN_FLIGHT))
        self._most_bytes = getattr(properties, "MaximumPacketSize", self._most_bytes)
        session = self._session
        topics: list[Any]
        if self.protocol is MQTT_5:
            topics = [(topic, SubscribeOptions(noLocal=True)) for topic in session.listeners]
        else:
            topics = [(topic, 0) for topic in session.listeners]
            topics += [(topic, 1) for topic in session.checked_topics]
        if topics:
            client.subscribe(topics)
        self._is_up = not topics

    def _on_subscribe(self, *_: Any) -> None:
        self._is_up = True

    def _on_publish(
        self, _client: Client, _data: Any, packet: int, reason: Any, _properties: Any
    ) -> None:
        self._heard_at = time.monotonic()
        refusal = str(reason) if reason.is_failure else None
        self._last_answer = receipt = self._waiting.pop(packet)._replace(refusal=refusal)
        if not refusal and self._is_untried(receipt):
            self._largest_taken[receipt.topic] = receipt.size
        if self.protocol is MQTT_5 or receipt.sequence is None:
            self._receipts.append(receipt)
        elif receipt in self._echo_deadlines:
            self._echo_deadlines[receipt] = self._heard_at + self._echo_s

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained message is from some unknown time: neither a command nor today's wind.
        if message.retain:
            return
        payload = bytes(message.payload)
        if receipt := self._unheard.pop(_digest(message.topic, payload), None):
            self._echo_deadlines.pop(receipt, None)
            self._receipts.append(receipt)
        elif len(payload) <= MAX_INBOUND_BYTES and message.topic in self._session.listeners:
            self._session.listeners[message.topic](payload)

    def _is_untried(self, receipt: Receipt) -> bool:
        return receipt.size > self._largest_taken.get(receipt.topic, -1)

    @property
    def room(self) -> int:
        """How many more messages may be sent before the broker acknowledges some."""
        # Some brokers hang up after a refusal, and writing on would lose their reason.
        if any(map(self._is_untried, self._waiting.values())):
            return 0
        return self._window - len(self._waiting)

    @property
    def is_settled(self) -> bool:
        return not (self._waiting or self._echo_deadlines)

    def send(
        self, topic: str, payload: bytes, sequence: int | None = None, retain: bool = False
    ) -> None:
        receipt = Receipt(topic, sequence, len(payload))
        if refusal := self._foreseen_refusal(receipt):
            self._receipts.append(receipt._replace(refusal=refusal))
            return
        if not self._waiting:
            self._heard_at = time.monotonic()
        if self.protocol is MQTT_3 and sequence is not None:
            self._unheard[_digest(topic, payload)] = receipt
            self._echo_deadlines[receipt] = time.monotonic() + self._silence_s
            if len(self._unheard) > REMEMBERED_ECHOES:
                del self._unheard[next(iter(self._unheard))]
        self._waiting[self._client.publish(topic, payload, qos=1, retain=retain).mid] = receipt

    def _foreseen_refusal(self, receipt: Receipt) -> str | None:
        if len(receipt.topic.encode()) + receipt.size + PACKET_OVERHEAD_BYTES > self._most_bytes:
            return TOO_LARGE
        refused, until = self._session.avoided.get(receipt.topic, (receipt, 0.0))
        is_alike = refused.refusal != TOO_LARGE or receipt.size >= refused.size
        return refused.refusal if is_alike and time.monotonic() < until else None

    def _explain_loss(self, status: MQTTErrorCode) -> ConnectionError:
        if not self._is_up:  # some brokers answer a version that they do not know by hanging up
            return self._failure or UnsupportedVersionError(error_string(status))
        last = self._last_answer
        # Mosquitto's message_size_limit answers with a code that paho takes for a protocol error.
        if status == MQTTErrorCode.MQTT_ERR_PROTOCOL and self._waiting:
            last = next(iter(self._waiting.values()))._replace(refusal=TOO_LARGE)
        if last and last.refusal:
            self._session.avoided[last.topic] = last, time.monotonic() + AVOID_S
            return DiscardedError(discard_fault(last))
        return ConnectionError(error_string(status))

    def exchange(self) -> None:
        """Waits a moment for the broker, and raises ConnectionError when the link has failed."""
        if status := self._client.loop(POLL_S):
            raise self._explain_loss(status)
        now = time.monotonic()
        if (self._waiting or not self._is_up) and now - self._heard_at > self._silence_s:
            raise ConnectionError("the broker has stopped acknowledging")
        for receipt in [receipt for receipt, due in self._echo_deadlines.items() if due < now]:
            del self._echo_deadlines[receipt]
            self._receipts.append(receipt._replace(refusal=NO_ECHO))

    def take_receipts(self) -> list[Receipt]:
        receipts, self._receipts = self._receipts, []
        return receipts

    def disconnect(self) -> None:
        """Without the will."""
        self._client.disconnect()

    def close(self) -> None:
        if socket := self._client.socket():
            socket.close()


def connect(session: Session, patience_s: float = float("inf")) -> Connection:
    try:
        return Connection(session, MQTT_5, patience_s).open()
    except UnsupportedVersionError:
        return Connection(session, MQTT_3, patience_s).open()
