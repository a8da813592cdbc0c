"""The doctor's findings as one page that a user can send to a maintainer."""

import os
import platform
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path

import yaml

from edge.capture import usb
from edge.core import host
from edge.core.config import LOOPBACK_NAMES, Config
from edge.core.errors import UserError
from edge.core.files import write_atomically
from edge.outputs.report.pages import render

TITLE = "cropstand doctor"
PACKAGES = "cropstand tensorrt pycuda pyzed onnxruntime onnx numpy opencv-python-headless av"
# Named one by one, so that a setting added later stays out until someone decides otherwise.
SHARED_SETTINGS = {"crop", "interval_s", "camera", "mount", "inference", "corn", "wheat"}
ABSENT = "none"


def check_destination(path: Path) -> None:
    """Before the checks, which take a while."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UserError(f"{path.parent}: not a folder that can be written to")
    if path.exists():
        with path.open("rb") as file:
            if (start := file.read(200)) and f"<title>{TITLE}".encode() not in start:
                raise UserError(f"{path}: exists and is not a report; choose another name")


def _first_line(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text().partition("\n")[0].rstrip("\0")
    return ABSENT


def _power_mode() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return " ".join(subprocess.check_output(["nvpmodel", "-q"], text=True, timeout=10).split())
    return ABSENT


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return ABSENT


def _computer() -> dict[str, object]:
    return {
        "board": _first_line("/proc/device-tree/model"),
        "Jetson Linux": _first_line("/etc/nv_tegra_release"),
        "system": platform.platform(),
        "power mode": _power_mode(),
        "cores online": _first_line("/sys/devices/system/cpu/online"),
        "memory": " ".join(_first_line("/proc/meminfo").split()[1:]),
        "hottest zone in °C": host.hottest_c(),
        "USB": usb.describe_zed(),
    }


def write_report(
    path: Path, config: Config, findings: Sequence[str], engines: object, jpeg: bytes | None
) -> None:
    checks = "\n".join(findings)
    if config.mqtt.host not in LOOPBACK_NAMES:  # it is private, and may be a URL with a password
        checks = checks.replace(f"{config.mqtt.host}:{config.mqtt.address[1]}", "the broker")
    facts = {
        "Computer": _computer(),
        "Versions": {"python": platform.python_version()}
        | {package: _version(package) for package in PACKAGES.split()},
        "Engines": engines or ABSENT,
        "Settings": config.model_dump(mode="json", include=SHARED_SETTINGS),
    }
    sections = {"Checks": checks} | {
        title: yaml.safe_dump(
            content, sort_keys=False, allow_unicode=True, default_flow_style=False
        ).removesuffix("...\n")
        for title, content in facts.items()
    }
    title = f"{TITLE}, {datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC"
    write_atomically(
        path, render("doctor.html", title=title, sections=sections, jpeg=jpeg).encode()
    )
