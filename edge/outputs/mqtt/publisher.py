"""Keeps the broker supplied with the outbox and the retained topics, from a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing

from edge.core.config import Mqtt
from edge.core.topics import history_topics, prefix_of
from edge.outputs.mqtt.clash import ClashWatch
from edge.outputs.mqtt.client import client_id, make_client
from edge.outputs.mqtt.connection import MQTT_5, Connection, Session, connect
from edge.outputs.mqtt.delivery import Delivery, Pace
from edge.outputs.mqtt.home_assistant import BIRTH_TOPIC
from edge.store.database import Store

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 30.0
FAREWELL_S = 1.0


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
        make_client(settings, "", MQTT_5)  # unusable credentials should stop the start
        self._store, self._greetings, self._prefix = store, greetings, prefix_of(stand)
        self._status, self._health = f"{self._prefix}status", f"{self._prefix}health"
        self.clash = ClashWatch()
        listeners = {**listeners, self._health: self.clash.receive}
        if greetings:
            listeners[BIRTH_TOPIC] = self._on_birth
        name = client_id(stand, store.directory)
        self._session = Session(settings, name, history_topics(stand), listeners, self._status)
        self._pace = Pace(settings.messages_per_s)
        self.fault: str | None = "not connected yet"
        self._retained = {self._status: b"online"}
        self._changes: dict[str, bytes] = {}
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def retain(self, topic: str, payload: bytes) -> None:
        """Only the newest payload is sent, now and again after each reconnection."""
        with self._lock:
            self._retained[self._prefix + topic] = self._changes[self._prefix + topic] = payload

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(FAREWELL_S + 0.5)

    def _on_birth(self, payload: bytes) -> None:
        if payload == b"online":
            self._greet()

    def _greet(self) -> None:
        with self._lock:
            self._changes = {**self._greetings, **self._retained}

    def _send_changes(self, connection: Connection) -> None:
        while self._changes and connection.room > 0:
            with self._lock:
                payload = self._changes.pop(topic := next(iter(self._changes)))
            if topic == self._health:
                self.clash.sent(payload)
            # A retained greeting would leave a ghost of the stand after it is gone.
            connection.send(topic, payload, retain=topic not in self._greetings)

    def _set_fault(self, cause: str | None) -> None:
        fault = cause and "{}:{}: {}".format(*self._session.settings.address, cause)
        if fault and fault != self.fault:
            log.warning("broker %s; messages wait in the store", fault)
        self.fault = fault

    def _run(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._stop.is_set():
            started = time.monotonic()
            try:
                with closing(connect(self._session)) as connection:
                    self._serve(connection)
            # Whatever went wrong, this thread must live to try again.
            except Exception as error:
                self._set_fault(str(error) or repr(error))
            lasted = time.monotonic() - started > LONGEST_RETRY_S
            delay_s = FIRST_RETRY_S if lasted else min(1.5 * delay_s, LONGEST_RETRY_S)
            self._stop.wait(delay_s)

    def _serve(self, connection: Connection) -> None:
        log.info("connected to the broker at %s:%d", *self._session.settings.address)
        delivery = Delivery(self._store, connection, self._prefix, self._pace)
        self._greet()
        try:
            while not self._stop.is_set():
                self._set_fault(delivery.fault)
                self._send_changes(connection)
                delivery.step()
            self._say_farewell(connection)
        except OSError:
            delivery.save()
            self._store.send_again(delivery.in_doubt())
            raise
        delivery.save()

    def _say_farewell(self, connection: Connection) -> None:
        self._send_changes(connection)
        self.retain("status", b"offline")
        deadline = time.monotonic() + FAREWELL_S
        while time.monotonic() < deadline:
            self._send_changes(connection)
            if connection.is_settled:
                return connection.disconnect()
            connection.exchange()
        # The socket now just closes, and the will says it.
