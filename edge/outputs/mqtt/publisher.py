"""Delivers the outbox and the retained topics to the broker, from a thread of its own."""

import logging
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion

from edge.core.config import Mqtt
from edge.core.errors import UserError
from edge.outputs.mqtt.home_assistant import BIRTH_TOPIC
from edge.store.database import Store

log = logging.getLogger(__name__)

IN_FLIGHT = 20
KEEPALIVE_S = 30
SILENCE_S = 60.0  # with messages waiting for acknowledgement
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 30.0
POLL_S = 0.1
FAREWELL_S = 1.0
# A broker that crashes forgets what it had acknowledged but not yet saved or passed on.
RESEND_S, RESEND_MESSAGES = 10.0, 1000
MAX_INBOUND_BYTES = 4096


def make_client(settings: Mqtt, name: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
    # Our own limit leaves room, so retained topics never queue behind the backlog.
    client.max_inflight_messages_set(0)
    if settings.username:
        client.username_pw_set(settings.username, settings.password())  # type: ignore[arg-type]
    if settings.uses_tls:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.certificate_file:
                context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
        except OSError as error:
            files = ", ".join(
                str(p)
                for p in (settings.ca_file, settings.certificate_file, settings.key_file)
                if p
            )
            raise UserError(f"{files}: not usable for TLS ({error.strerror})") from error
        client.tls_set_context(context)
    return client


class _Connection:
    """One connection's life. Each gets a new client, so no fault outlasts it."""

    def __init__(
        self,
        client: Client,
        prefix: str,
        store: Store,
        listeners: Mapping[str, Callable[[bytes], None]],
    ) -> None:
        self._client, self._prefix, self._store, self._listeners = client, prefix, store, listeners
        self._waiting: dict[
            int, int | None
        ] = {}  # packet id to sequence; None for a retained topic
        self._acknowledged: list[int] = []
        self._sent_up_to, self._heard_at = 0, time.monotonic()
        self._refusal: str | None = None
        self.recent: deque[tuple[float, int]] = deque(maxlen=RESEND_MESSAGES)
        self.is_up = False
        client.on_connect, client.on_publish, client.on_message = (
            self._on_connect,
            self._on_publish,
            self._on_message,
        )
        client.will_set(f"{prefix}status", "offline", qos=1, retain=True)

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any
    ) -> None:
        if reason.is_failure:
            self._refusal = f"the broker refused the connection: {reason}"
            return
        self.is_up = True
        for topic in self._listeners:
            client.subscribe(topic)

    def _on_publish(
        self, _client: Client, _data: Any, packet: int, _reason: Any, _properties: Any
    ) -> None:
        self._heard_at = time.monotonic()
        if sequence := self._waiting.pop(packet, None):
            self._acknowledged.append(sequence)
            self.recent.append((self._heard_at, sequence))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained message is from some unknown time: neither a command nor today's wind.
        if (
            not message.retain
            and len(message.payload) <= MAX_INBOUND_BYTES
            and message.topic in self._listeners
        ):
            self._listeners[message.topic](bytes(message.payload))

    def send(self, topic: str, payload: bytes, sequence: int | None = None) -> None:
        if not self._waiting:
            self._heard_at = time.monotonic()
        info = self._client.publish(self._prefix + topic, payload, qos=1, retain=sequence is None)
        self._waiting[info.mid] = sequence

    def greet(self, topic: str, payload: bytes) -> None:
        # Not retained: that would leave a ghost of the stand after it is gone.
        self._client.publish(topic, payload, qos=1)

    def send_backlog(self) -> None:
        if len(self._waiting) <= IN_FLIGHT // 2:
            self.save_acknowledgements()
            for sequence, topic, payload in self._store.unsent(
                self._sent_up_to, IN_FLIGHT - len(self._waiting)
            ):
                self.send(topic, payload, sequence)
                self._sent_up_to = sequence

    def save_acknowledgements(self) -> None:
        if self._acknowledged:
            self._store.acknowledge(self._acknowledged)
            self._acknowledged.clear()

    def exchange(self) -> None:
        if status := self._client.loop(POLL_S):
            raise ConnectionError(self._refusal or error_string(status))
        if (self._waiting or not self.is_up) and time.monotonic() - self._heard_at > SILENCE_S:
            raise ConnectionError("the broker has stopped acknowledging")

    def say_farewell(self) -> None:
        self.send("status", b"offline")
        deadline = time.monotonic() + FAREWELL_S
        while self._waiting and time.monotonic() < deadline:
            self.exchange()
        self.save_acknowledgements()
        if not self._waiting:  # otherwise the socket just closes, and the will says it
            self._client.disconnect()


class Publisher:
    def __init__(
        self,
        settings: Mqtt,
        stand: str,
        store: Store,
        listeners: Mapping[str, Callable[[bytes], None]],
        greetings: Mapping[str, bytes],
    ) -> None:
        """Both mappings are by whole topic. `listeners` are called with each fresh message.

        `greetings` go before the retained topics: on connecting, and when Home Assistant starts.
        """
        self._settings, self._stand, self._store = settings, stand, store
        self._greetings, self._greet = greetings, False
        self._listeners = {**listeners, BIRTH_TOPIC: self._on_birth} if greetings else listeners
        make_client(settings, "")  # unusable credentials should stop the start, not each connection
        self.fault: str | None = "not connected yet"
        self._retained = {"status": b"online"}
        self._changed: set[str] = set()
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def _on_birth(self, payload: bytes) -> None:
        self._greet |= payload == b"online"

    def _send_changes(self, connection: _Connection) -> None:
        with self._lock:
            changed = [
                item for item in self._retained.items() if self._greet or item[0] in self._changed
            ]
            self._changed.clear()
        for topic, payload in self._greetings.items() if self._greet else ():
            connection.greet(topic, payload)
        self._greet = False
        for topic, payload in changed:
            connection.send(topic, payload)

    def retain(self, topic: str, payload: bytes) -> None:
        """Only the newest payload is sent, now and again after each reconnection."""
        with self._lock:
            self._retained[topic] = payload
            self._changed.add(topic)

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(FAREWELL_S + 0.5)

    def _run(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._stop.is_set():
            started = time.monotonic()
            try:
                self._serve()
            # Whatever went wrong, this thread must live to try again.
            except Exception as error:
                fault = "{}:{}: {}".format(*self._settings.address, error)
                if fault != self.fault:
                    log.warning("broker %s; messages wait in the store", fault)
                self.fault = fault
            delay_s = (
                FIRST_RETRY_S
                if time.monotonic() - started > LONGEST_RETRY_S
                else min(1.5 * delay_s, LONGEST_RETRY_S)
            )
            self._stop.wait(delay_s)

    def _serve(self) -> None:
        client = make_client(self._settings, f"cropstand-{self._stand}")
        connection = _Connection(client, f"cropstand/{self._stand}/", self._store, self._listeners)
        client.connect(*self._settings.address, KEEPALIVE_S)
        # Else the end of each burst waits for the broker's delayed TCP acknowledgement.
        client.socket().setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)  # type: ignore[union-attr]
        try:
            while not (connection.is_up or self._stop.is_set()):
                connection.exchange()
            log.info("connected to the broker at %s:%d", *self._settings.address)
            self.fault, self._greet = None, True
            while connection.is_up:
                self._send_changes(connection)
                if self._stop.is_set():
                    return connection.say_farewell()
                connection.send_backlog()
                connection.exchange()
        except OSError:
            connection.save_acknowledgements()
            self._store.send_again(
                sequence
                for when, sequence in connection.recent
                if time.monotonic() - when < RESEND_S
            )
            raise
        finally:
            if socket := client.socket():
                socket.close()
