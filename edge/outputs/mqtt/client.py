"""A paho client with the stand's credentials, and the name by which the broker knows it."""

import hashlib
import socket
import ssl
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from edge.core.config import Mqtt
from edge.core.errors import UserError

# Cloned cards share the first; the second is the Jetson module's serial number.
MACHINE_FILES = (Path("/etc/machine-id"), Path("/proc/device-tree/serial-number"))


def client_id(stand: str, directory: Path) -> str:
    """Lasts across restarts, but differs between installs, which would knock each other off."""
    machine = [path.read_bytes() for path in MACHINE_FILES if path.exists()]
    install = repr((machine, socket.gethostname(), directory.resolve()))
    return f"cropstand-{stand}-{hashlib.sha256(install.encode()).hexdigest()[:8]}"


def make_client(settings: Mqtt, name: str, protocol: MQTTProtocolVersion) -> Client:
    client = Client(
        CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False
    )
    client.max_inflight_messages_set(0)  # paho would queue retained topics behind the backlog
    if settings.username:
        client.username_pw_set(settings.username, settings.password())  # type: ignore[arg-type]
    if settings.uses_tls:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.certificate_file:
                context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
        except OSError as error:
            paths = settings.ca_file, settings.certificate_file, settings.key_file
            files = ", ".join(str(path) for path in paths if path)
            raise UserError(f"{files}: not usable for TLS ({error.strerror})") from error
        client.tls_set_context(context)
    return client
