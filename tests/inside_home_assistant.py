"""Replays `messages.json` to Home Assistant's MQTT integration, and writes `states.json`.

It runs on Home Assistant's Python, with pytest-homeassistant-custom-component.
"""

import json
import logging
from pathlib import Path

import pytest
from homeassistant.helpers import entity_registry
from pytest_homeassistant_custom_component.common import async_fire_mqtt_message


@pytest.fixture
def expected_lingering_timers():
    return True  # the integration's keep-alive


async def test_replay(hass, mock_hass_config, mqtt_mock_entry, caplog):
    await mqtt_mock_entry()
    for topic, payload in json.loads(Path("messages.json").read_text()):
        async_fire_mqtt_message(hass, topic, bytes.fromhex(payload))
        await hass.async_block_till_done()
    complaints = [
        record.getMessage()
        for record in caplog.records
        if record.levelno >= logging.WARNING
        and record.name.startswith("homeassistant")
        # That logger is about Home Assistant's code, which races when two platforms start at once.
        and record.name != "homeassistant.helpers.frame"
    ]
    assert complaints == []
    states = {
        entry.original_name: hass.states.get(entry.entity_id).state
        for entry in entity_registry.async_get(hass).entities.values()
    }
    Path("states.json").write_text(json.dumps(states))
