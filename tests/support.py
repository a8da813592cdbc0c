"""Real programs for tests to work with: the cropstand command, Mosquitto and its subscriber."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import cv2
import jsonschema
import pytest
import yaml

from edge.cli.broker import HOST, free_port
from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.pipeline.base import Setup
from edge.pipeline.sink import Sink
from edge.stand.daemon import Daemon

ROOT = Path(__file__).parents[1]
STAND_INS = ROOT / "tests" / "stand_ins"
CROPSTAND = str(Path(sys.executable).with_name("cropstand"))


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def wait_for(condition, seconds=90):
    """The limit only ends a test that is stuck."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def cropstand(*arguments):
    return subprocess.run(
        [CROPSTAND, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )


def measure(pipeline_class, frames, *options, **setup):
    """The measurements that a pipeline gives for these frames."""
    sink, measurements = Sink(), []
    sink.measured = measurements.append
    with closing(pipeline_class(Setup(**setup), sink, *options)) as pipeline:
        pipeline.run(frames)
    return measurements


def zed_text(rig, mode="HD"):
    lines = []
    for eye, lens in (("LEFT", rig.left), ("RIGHT", rig.right)):
        values = [*lens.matrix[[0, 1, 0, 1], [0, 1, 2, 2]], *lens.distortion]
        names = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")
        lines += [
            f"[{eye}_CAM_{mode}]",
            *(f"{name}={value}" for name, value in zip(names, values, strict=True)),
        ]
    (rx, cv, rz), (x, y, z) = cv2.Rodrigues(rig.rotation)[0].ravel(), rig.translation_mm
    return "\n".join(
        [
            *lines,
            "[STEREO]",
            f"Baseline={-x}",
            f"TY={y}",
            f"TZ={z}",
            f"RX_{mode}={rx}",
            f"CV_{mode}={cv}",
            f"RZ_{mode}={rz}",
            "",
        ]
    )


def in_right_picture(rig, points_mm):
    turn, lens = cv2.Rodrigues(rig.rotation)[0], rig.right
    return cv2.projectPoints(points_mm, turn, rig.translation_mm, lens.matrix, lens.distortion)[0][
        :, 0
    ]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_config(folder, port, **settings):
    defaults = {"stand": "north-1", "storage": {"directory": "data"}, "web": {"enabled": False}}
    settings["mqtt"] = {"host": HOST, "port": port, **settings.get("mqtt", {})}
    path = folder / "stand.yaml"
    path.write_text(yaml.safe_dump(json.loads(json.dumps(defaults | settings, default=str))))
    return path


@contextmanager
def running(config):
    """The daemon in this process, so that a test can shorten its waits. Gives the page's URL."""
    stop, addresses = threading.Event(), []
    settings = read_yaml(config, Config)
    thread = threading.Thread(target=Daemon(settings, stop).run, args=(addresses.append,))
    thread.start()
    try:
        yield wait_for(lambda: addresses)[0] if settings.web.enabled else None
    finally:
        stop.set()
        thread.join()


@cache
def _validator(topic):
    return jsonschema.Draft202012Validator(
        json.loads((ROOT / f"docs/schemas/{topic.replace('/', '-')}.json").read_text())
    )


class Mosquitto:
    def __init__(self, folder, *settings, queue=0):
        self.port, self.process, self._subscribers = free_port(), None, []
        self._config = folder / "mosquitto.conf"
        lines = [
            "user root" if os.geteuid() == 0 else "",
            "persistence true",
            f"persistence_location {folder}/",
            "autosave_interval 1",
            f"max_queued_messages {queue}",
            f"listener {self.port} {HOST}",
            *(settings or ["allow_anonymous true"]),
        ]
        self._config.write_text("\n".join(lines) + "\n")
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL
        )
        wait_for(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def publish(self, topic, payload, *options):
        subprocess.run(
            [
                program("mosquitto_pub"),
                "-h",
                HOST,
                "-p",
                str(self.port),
                "-q",
                "1",
                "-t",
                topic,
                "-m",
                payload,
                *options,
            ],
            check=True,
        )

    def subscribe(self, *options):
        subscriber = Subscriber(self.port, options)
        self._subscribers.append(subscriber)
        wait_for(
            lambda: (
                self.publish("cropstand/test/ready", "1", *options) or subscriber.payloads("ready")
            )
        )
        return subscriber

    def close(self):
        for subscriber in self._subscribers:
            subscriber.close()
        self.kill()


class Subscriber:
    """A persistent mosquitto_sub."""

    def __init__(self, port, options):
        command = [
            program("mosquitto_sub"),
            "-h",
            HOST,
            "-p",
            str(port),
            "-t",
            "cropstand/#",
            "-t",
            "homeassistant/device/#",
            "-q",
            "1",
            "-F",
            "%t %x",
        ]
        self._process = subprocess.Popen(
            [*command, "-c", "-i", f"test-{id(self)}", *options], stdout=subprocess.PIPE, text=True
        )
        self.received, self._checked = [], {}
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                topic, _, payload = line.rstrip("\n").rpartition(" ")
                self.received.append((topic.split("/", 2)[2], bytes.fromhex(payload)))

    def payloads(self, topic):
        return [payload for name, payload in list(self.received) if name == topic]

    def messages(self, topic):
        """Every message that a test reads must fit its published schema."""
        messages = [json.loads(payload) for payload in self.payloads(topic)]
        for message in messages[self._checked.get(topic, 0) :]:
            _validator(topic).validate(message)
        self._checked[topic] = len(messages)
        return messages

    def sequences(self):
        history = ("corn/", "wheat/", "alert")
        return [
            json.loads(payload)["sequence"]
            for topic, payload in list(self.received)
            if topic.startswith(history)
        ]

    def close(self):
        self._process.kill()
        self._process.wait()
