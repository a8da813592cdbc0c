"""What dashboards are told, against what the stand really sends."""

import json
import re
import sys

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

STANDS = {
    "corn": {
        "camera": {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION, "loop": True}
    },
    "wheat": {"camera": {"source": demo.WHEAT_VIDEO, "loop": True}, "wheat": {"window_s": 1}},
}


def test_the_reference_and_the_schemas_are_current():
    for path, content in reference.generated(ROOT / "docs").items():
        assert path.read_text("utf-8") == content, "run: python -m edge.outputs.messages.reference"


@pytest.mark.parametrize("crop", STANDS)
def test_home_assistant_can_fill_every_entity_from_real_messages(broker, tmp_path, crop):
    subscriber = broker.subscribe()
    plots = [{"name": "{{ far }}", "polygon": [[0, 0], [1, 0], [0, 1]]}, {"name": "Süd/1"}]

    def discoveries():
        return [
            json.loads(payload)
            for topic, payload in list(subscriber.received)
            if topic.endswith("/config")
        ]

    with running(
        write_config(tmp_path, broker.port, crop=crop, stand="Süd 1", plots=plots, **STANDS[crop])
    ):
        wait_for(
            lambda: all(map(subscriber.payloads, ("health", f"latest/{crop}", "latest/snapshot")))
        )
        broker.publish("homeassistant/status", "online")
        wait_for(lambda: len(discoveries()) == 2 and len(subscriber.payloads("status")) == 2)
    (topic,) = {topic for topic, _ in subscriber.received if topic.endswith("/config")}
    assert re.fullmatch(r"[a-zA-Z0-9_-]+/config", topic)

    device, states = discoveries()[0], {}
    assert device["device"]["identifiers"]
    assert device["origin"]["name"]
    assert len({own["unique_id"] for own in device["components"].values()}) == len(
        device["components"]
    )
    for own in device["components"].values():
        if own["platform"] == "sensor" and own["name"] != "Last alert":
            message = subscriber.messages(own["state_topic"].removeprefix("cropstand/Süd 1/"))[-1]
            states[own["name"]] = jinja2.Template(
                own["value_template"], undefined=jinja2.StrictUndefined
            ).render(value_json=message)
    count = "Plants" if crop == "corn" else "Ears"
    assert states[f"{{{{ far }}}}: {count}"] == "0"
    assert int(states[f"Süd/1: {count}"]) >= 3


def test_telegraf_and_grafana_name_only_what_is_sent():
    (consumer,) = tomllib.loads((ROOT / "dashboards/telegraf.conf").read_text())["inputs"][
        "mqtt_consumer"
    ]
    stored = {
        schema_name(own): schemas.json_schema(own)["properties"]
        for own in (t.removeprefix("cropstand/+/") for t in consumer["topics"])
    }
    assert all(
        {consumer["json_time_key"], consumer["json_name_key"], "stand"} <= set(own)
        for own in stored.values()
    )
    assert set(consumer["tag_keys"] + consumer["json_string_fields"]) <= set().union(
        *stored.values()
    )
    for panel in json.loads((ROOT / "dashboards/grafana.json").read_text())["panels"]:
        measurement, field = re.search(
            r'_measurement == "(.+?)" and r._field == "(.+?)"', panel["targets"][0]["query"]
        ).groups()
        assert field in stored[measurement]
