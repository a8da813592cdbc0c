"""Home Assistant's device discovery: the stand appears with its sensors and needs no setup."""

import hashlib
import json
import re
from importlib.metadata import version
from typing import Any

from edge.core import traits
from edge.core.choices import Crop
from edge.core.config import Config

BIRTH_TOPIC = "homeassistant/status"
DEVICE_CLASSES = {
    "mm": "distance",
    "Hz": "frequency",
    "m/s": "wind_speed",
    "°C": "temperature",
    "MB": "data_size",
}
WHEAT_SENSORS = (
    "ears", "median_frequency_hz", "median_amplitude_px", "median_height_mm", "canopy_frequency_hz",
    "ears_per_m2", "wind_m_s", "lodging_index", "canopy_height_mm",
)  # fmt: skip
SENSORS = {Crop.corn: traits.CORN_PLOT, Crop.wheat: traits.named(traits.CANOPY, WHEAT_SENSORS)}
DIAGNOSTICS = {
    "camera": ("Camera", None), "backend": ("Back end", None), "backlog": ("Messages waiting", ""),
    "disk_free_mb": ("Disk free", "MB"), "temperature_c": ("Temperature", "°C"),
}  # fmt: skip


def _identifier(name: str) -> str:
    """Ids allow few characters, so a hash keeps apart the names that differ only in others."""
    return (
        f"{re.sub(r'[^a-zA-Z0-9]', '_', name)[:24]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    )


def _sensor(name: str, topic: str, path: str, unit: str | None) -> dict[str, Any]:
    """`unit` is None for text, and empty for a plain number."""
    numeric = {
        "state_class": "measurement",
        "unit_of_measurement": unit,
        "device_class": DEVICE_CLASSES.get(unit or ""),
    }
    return {
        "platform": "sensor",
        "name": name,
        "state_topic": topic,
        "value_template": f"{{{{ value_json.{path} }}}}",
        **({} if unit is None else {key: value for key, value in numeric.items() if value}),
    }


def discovery(config: Config) -> tuple[str, bytes]:
    """The topic and its payload. Entities are per plot, and never per plant or ear."""
    device, prefix = f"cropstand_{_identifier(config.stand)}", f"cropstand/{config.stand}"
    components = {
        "alert": _sensor("Last alert", f"{prefix}/latest/alert", "text[:255]", None)
        | {"json_attributes_topic": f"{prefix}/latest/alert"},
        **{
            key: _sensor(name, f"{prefix}/health", key, unit) | {"entity_category": "diagnostic"}
            for key, (name, unit) in DIAGNOSTICS.items()
        },
    }
    if config.mqtt.snapshots:
        components["snapshot"] = {
            "platform": "image",
            "name": "Snapshot",
            "image_topic": f"{prefix}/latest/snapshot",
            "content_type": "image/jpeg",
        }
    for index, plot in enumerate(config.areas):
        for trait in SENSORS[config.crop]:
            key, name = trait.name, trait.label
            if plot:
                key, name = f"{_identifier(plot.name)}_{key}", f"{plot.name}: {name}"
            components[key] = _sensor(
                name,
                f"{prefix}/latest/{config.crop.value}",
                f"plots[{index}].{trait.name}",
                trait.unit,
            )
    payload = {
        "device": {
            "identifiers": [device],
            "name": config.stand,
            "model": f"cropstand for {config.crop.value}",
        },
        "origin": {"name": "cropstand", "sw_version": version("cropstand")},
        "availability_topic": f"{prefix}/status",
        "components": {
            key: part | {"unique_id": f"{device}_{key}"} for key, part in components.items()
        },
    }
    return f"homeassistant/device/{device}/config", json.dumps(
        payload, separators=(",", ":")
    ).encode()
