"""An MQTT broker inside this process, on loopback, so that the demo needs no Mosquitto."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edge.core.errors import UserError

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Gives its port."""
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise UserError(
            "the demo needs its broker, which a Jetson's install leaves out; "
            "run `make demo`, or `pip install '.[demo]'`"
        ) from error
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    port, loop = free_port(), asyncio.new_event_loop()
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        broker = Broker(settings)
        await broker.start()
        return broker

    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
