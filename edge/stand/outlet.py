"""Where results go: to the store and from there to the broker, and to the stand's page."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from edge.core.alerts import Alert
from edge.core.config import Config
from edge.outputs.messages.bodies import Body, Message, alert_message
from edge.outputs.mqtt import home_assistant
from edge.outputs.mqtt.publisher import Publisher
from edge.stand import host
from edge.store.database import Entry, Store

State = TypeVar("State", bound=BaseModel)


class Outlet:
    def __init__(self, config: Config, listeners: Mapping[str, Callable[[bytes], None]]) -> None:
        self._stand = config.stand
        self.store = Store(config.storage.directory, config.storage.max_mb * 1e6)
        greetings = dict([home_assistant.discovery(config)]) if config.mqtt.home_assistant else {}
        self.publisher = Publisher(config.mqtt, config.stand, self.store, listeners, greetings)
        self.shown: dict[str, Any] = {}  # for the page

    def record(
        self, messages: Sequence[Message], state: Mapping[str, BaseModel] | None = None
    ) -> bool:
        """Add to the history, together with the state that led to it."""
        clock = {"boot_id": host.boot_id(), "clock_synchronised": host.clock_is_synchronised()}

        def encode(message: Message, sequence: int) -> bytes:
            return message.encode(self._stand, sequence=sequence, **clock)

        for message in messages:
            if message.topic == "alert":
                self.show("latest/alert", message.body, message.time)
        entries = [Entry(m.topic, m.time.timestamp(), partial(encode, m)) for m in messages]
        return self.store.append(
            entries, {key: model.model_dump_json() for key, model in (state or {}).items()}
        )

    def alert(self, alert: Alert) -> bool:
        return self.record([alert_message(datetime.now(timezone.utc), alert)])

    def recall(self, key: str, model: type[State]) -> State:
        return model.model_validate_json(self.store.state(key) or "{}")

    def show(self, topic: str, body: Body, time: datetime | None = None) -> None:
        """Replace a retained topic."""
        message = Message(topic, time or datetime.now(timezone.utc), body)
        self.show_on_page(topic, message.content(self._stand))
        self.publisher.retain(topic, message.encode(self._stand))

    def show_on_page(self, name: str, content: Any) -> None:
        self.shown[name] = content

    def close(self) -> None:
        self.publisher.close()
        self.store.close()
