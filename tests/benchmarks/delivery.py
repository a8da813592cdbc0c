"""What a stand sends and stores, and what a slow subscriber gets. Give: bytes, or backlog."""

import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge import demo
from edge.core import host
from edge.core.config import Mqtt
from edge.outputs.mqtt.publisher import Publisher
from edge.store import layout
from edge.store.database import Entry, Store
from tests.support import HOST, Mosquitto, running, wait_for, write_config

MOSQUITTO_QUEUE = 1000  # its default
BACKLOG = 6000
SCENES = {
    "corn": {"camera": {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION}},
    "wheat": {"camera": {"source": demo.WHEAT_VIDEO}, "wheat": {"window_s": 10}},
}


def sizes(folder, broker):
    """One measurement of each bundled scene."""
    for crop, settings in SCENES.items():
        subscriber = broker.subscribe()
        storage = {"directory": crop}
        with running(write_config(folder, broker.port, crop=crop, storage=storage, **settings)):
            wait_for(lambda s=subscriber, c=crop: s.payloads(f"latest/{c}"))
            time.sleep(1)
        for topic, payload in dict(subscriber.received).items():
            print(f"{crop}: {topic} {len(payload):,} bytes")
    for payload in subscriber.payloads("wheat/trajectories"):
        body = json.loads(payload)
        points = len(body["ears"]) * len(body["times_s"])
        print(
            f"{len(body['ears'])} ears: {len(payload) / points:.1f} bytes a point, and "
            f"{len(layout.without_paths(payload)) / len(body['ears']):.0f} an ear without paths"
        )


def backlog(folder, broker):
    received = []

    def take(_client, _data, message):
        time.sleep(0.02)
        received.append(int(message.payload))

    subscriber = Client(CallbackAPIVersion.VERSION2)
    subscriber.on_message = take
    subscriber.connect(HOST, broker.port)
    subscriber.subscribe("cropstand/a/corn/traits", qos=1)
    subscriber.loop_start()
    with closing(Store(folder / "data", 1e10)) as store:
        entry = Entry("corn/traits", 0.0, lambda n: str(n).encode().ljust(5000))
        store.append([entry] * BACKLOG, {})
        before, started = host.resident_mb(), time.monotonic()
        with closing(Publisher(Mqtt(host=HOST, port=broker.port), "a", store, {}, {})):
            while store.backlog():
                time.sleep(1)
            seconds, more_mb = time.monotonic() - started, host.resident_mb() - before
            time.sleep(MOSQUITTO_QUEUE * 0.025)
    print(f"{len(set(received)):,} of {BACKLOG:,} in {seconds:.0f} s, with {more_mb:.0f} MB more")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Mosquitto(Path(scratch), queue=MOSQUITTO_QUEUE)) as mosquitto,
    ):
        {"bytes": sizes, "backlog": backlog}[sys.argv[1]](Path(scratch), mosquitto)
