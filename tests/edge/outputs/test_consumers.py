"""What dashboards are told, against what the stand really sends."""

import json
import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch

import jinja2
import pytest

from edge import demo
from edge.outputs.messages import reference, schemas
from edge.outputs.messages.bodies import schema_name
from tests.support import ROOT, running, wait_for, write_config

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TELEGRAF = tomllib.loads((ROOT / "dashboards/telegraf.conf").read_text())
STANDS = {
    "corn": {
        "camera": {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION, "loop": True}
    },
    "wheat": {"camera": {"source": demo.WHEAT_VIDEO, "loop": True}, "wheat": {"window_s": 1}},
}


def test_the_reference_and_the_schemas_are_current():
    for path, content in reference.generated(ROOT / "docs").items():
        assert path.read_text("utf-8") == content, "run: python -m edge.outputs.messages.reference"


def discoveries(subscriber):
    return [pair for pair in list(subscriber.received) if pair[0].endswith("/config")]


@pytest.fixture(params=STANDS)
def crop(request):
    return request.param


@pytest.fixture
def subscriber(broker, tmp_path, crop):
    """It has heard a stand measure, and answer a start of Home Assistant."""
    subscriber = broker.subscribe()
    plots = [{"name": "{{ far }}", "polygon": [[0, 0], [1, 0], [0, 1]]}, {"name": "Süd/1"}]
    with running(
        write_config(tmp_path, broker.port, crop=crop, stand="Süd 1", plots=plots, **STANDS[crop])
    ):
        wait_for(
            lambda: all(map(subscriber.payloads, ("health", f"latest/{crop}", "latest/snapshot")))
        )
        broker.publish("homeassistant/status", "online")
        wait_for(lambda: len(discoveries(subscriber)) == len(subscriber.payloads("status")) == 2)
    return subscriber


def assert_plots_are_counted(states, crop):
    count = "Plants" if crop == "corn" else "Ears"
    assert states[f"{{{{ far }}}}: {count}"] == "0"
    assert int(states[f"Süd/1: {count}"]) >= 3


def test_home_assistant_can_fill_every_entity_from_real_messages(subscriber, crop):
    (topic,) = {topic for topic, _ in discoveries(subscriber)}
    assert re.fullmatch(r"[a-zA-Z0-9_-]+/config", topic)

    device, states = json.loads(discoveries(subscriber)[0][1]), {}
    entities = device["components"].values()
    assert device["device"]["identifiers"]
    assert device["origin"]["name"]
    assert len({entity["unique_id"] for entity in entities}) == len(entities)
    for entity in entities:
        if entity["platform"] == "sensor" and entity["name"] != "Last alert":
            topic = entity["state_topic"].removeprefix("cropstand/Süd 1/")
            states[entity["name"]] = jinja2.Template(
                entity["value_template"], undefined=jinja2.StrictUndefined
            ).render(value_json=subscriber.messages(topic)[-1])
    assert_plots_are_counted(states, crop)


@pytest.mark.skipif(
    "HOME_ASSISTANT_PYTHON" not in os.environ, reason="optional: see docs/dashboards.md"
)
def test_the_real_home_assistant_accepts_the_stand(subscriber, crop, tmp_path):
    topic, device = discoveries(subscriber)[0]
    messages = [(f"homeassistant/device/{topic}", device.hex())] + [
        (f"cropstand/Süd 1/{topic}", payload.hex())
        for topic, payload in list(subscriber.received)
        if payload != b"offline" and not topic.endswith("/config")
    ]
    (tmp_path / "messages.json").write_text(json.dumps(messages))
    shutil.copy(ROOT / "tests/inside_home_assistant.py", tmp_path / "test_replay.py")
    command = [os.environ["HOME_ASSISTANT_PYTHON"], "-I", "-m", "pytest", "--asyncio-mode=auto"]
    subprocess.run(command, cwd=tmp_path, check=True)

    states = json.loads((tmp_path / "states.json").read_text())
    assert len(states) == len(json.loads(device)["components"])
    assert "unavailable" not in states.values()
    assert "unknown" not in (states["Snapshot"], states["Back end"], states["Disk free"])
    assert_plots_are_counted(states, crop)


def test_telegraf_and_grafana_name_only_what_is_sent():
    (consumer,) = TELEGRAF["inputs"]["mqtt_consumer"]
    stored = {
        schema_name(topic): schemas.json_schema(topic)["properties"]
        for topic in (t.removeprefix("cropstand/+/") for t in consumer["topics"])
    }
    assert all(
        {consumer["json_time_key"], consumer["json_name_key"], "stand"} <= set(fields)
        for fields in stored.values()
    )
    assert set(consumer["tag_keys"]) <= set().union(*stored.values())
    for panel in json.loads((ROOT / "dashboards/grafana.json").read_text())["panels"]:
        measurement, field = re.search(
            r'_measurement == "(.+?)" and r._field == "(.+?)"', panel["targets"][0]["query"]
        ).groups()
        assert field in stored[measurement]


def test_telegraf_keeps_texts_and_booleans_and_never_waits_for_a_timer():
    (consumer,) = TELEGRAF["inputs"]["mqtt_consumer"]
    for field in ("clock_synchronised", "broker_fault", "text", "missing_height_mm"):
        assert any(fnmatch(field, pattern) for pattern in consumer["json_string_fields"])
    # Mosquitto's default max_inflight_messages, and Telegraf's default batch.
    assert TELEGRAF["agent"].get("metric_batch_size", 1000) < 20
