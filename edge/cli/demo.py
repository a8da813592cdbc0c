"""The real daemon on bundled scenes, with a subscriber that prints what it receives."""

import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edge import demo
from edge.cli.broker import HOST, embedded_broker
from edge.core.choices import Backend, Crop
from edge.core.config import Camera, Config, Inference, Mqtt, Storage, Web, Wheat
from edge.core.site import Mount
from edge.stand.daemon import Daemon

WINDOW_S, CORN_INTERVAL_S = 10, 15
SHOWN_FIELDS = {
    "health": ("backend", "camera", "frames_per_s", "backlog"),
    "corn/skeleton": ("sequence", "plant", "stem", "leaves"),
    "corn/traits": ("sequence", "plant", "height_mm", "ear_height_mm", "tassel", "lean_deg"),
    "wheat/trajectories": ("sequence", "part", "parts", "ears", "times_s"),
    "wheat/traits": (
        "sequence",
        "ears",
        "median_frequency_hz",
        "canopy_frequency_hz",
        "median_amplitude_px",
    ),
    "alert": ("sequence", "kind", "text"),
}


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_brief(part)}" for name, part in value.items()) + "}"
    return f"[{len(value)} items]" if isinstance(value, list) else json.dumps(value)


def _print(_client: Client, _data: Any, message: MQTTMessage) -> None:
    topic = message.topic.split("/", 2)[2]
    if topic == "status":
        print(f"{message.topic}  {message.payload.decode()}", flush=True)
    elif topic in SHOWN_FIELDS:
        body = json.loads(message.payload)
        shown = {name: body[name] for name in SHOWN_FIELDS[topic]}
        print(f"{message.topic}  {_brief(shown)}", flush=True)


def _config(crop: Crop, port: int, folder: Path, loop: bool) -> Config:
    if crop is Crop.corn:
        camera = Camera(source=str(demo.CORN_VIDEO), calibration=demo.CORN_CALIBRATION, loop=loop)
    else:
        camera = Camera(source=str(demo.WHEAT_VIDEO), loop=loop)
    return Config(
        stand=f"demo-{crop.value}",
        crop=crop,
        interval_s=CORN_INTERVAL_S if loop and crop is Crop.corn else 0,
        camera=camera,
        mount=Mount(pitch_deg=0),
        mqtt=Mqtt(host=HOST, port=port),
        storage=Storage(directory=folder / crop.value, max_mb=100, pictures_mb=100),
        web=Web(port=0, enabled=loop),
        wheat=Wheat(window_s=WINDOW_S),
        inference=Inference(backend=Backend.onnxruntime),
    )


def _run(config: Config, stop: threading.Event) -> None:
    def announce(address: str) -> None:
        print(f"The {config.crop.value} page is at {address}  (Ctrl-C stops the demo)", flush=True)

    try:
        Daemon(config, stop).run(announce)
    except BaseException:
        stop.set()
        raise


def run_demo(crops: list[Crop], keep_running: bool, stop: threading.Event) -> None:
    with (
        embedded_broker() as port,
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor() as stands,
    ):
        print(
            f"The scenes are rendered. A subscriber to cropstand/# at {HOST}:{port} receives:",
            flush=True,
        )
        subscriber, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        subscriber.on_message, subscriber.on_subscribe = _print, lambda *_: subscribed.set()
        subscriber.connect(HOST, port)
        subscriber.subscribe("cropstand/#")
        subscriber.loop_start()
        subscribed.wait(10)
        configs = (_config(crop, port, Path(folder), keep_running) for crop in crops)
        runs = wait([stands.submit(_run, config, stop) for config in configs])
        stop.wait(0.3)  # the last messages are still on their way from the broker
        subscriber.disconnect()
        subscriber.loop_stop()
        for run in runs.done:
            run.result()
    if not keep_running:
        print("To watch the stand's page too: cropstand demo --keep-running")
