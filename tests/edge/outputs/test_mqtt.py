import json
import signal
import subprocess
from contextlib import closing
from datetime import datetime, timezone

import pytest

from edge.core.config import Mqtt
from edge.outputs.mqtt import connection
from edge.outputs.mqtt.inbound import Commands, WindLog
from edge.outputs.mqtt.publisher import Publisher
from edge.store.database import Entry, Store
from tests.support import HOST, Mosquitto, program, wait_for


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data", 1e9)) as store:
        yield store


def add(store, count):
    store.append([Entry("alert", 0.0, lambda n: json.dumps({"sequence": n}).encode())] * count, {})


def publisher_to(broker, store, listeners=None, **settings):
    return closing(
        Publisher(Mqtt(host=HOST, port=broker.port, **settings), "a", store, listeners or {}, {})
    )


def test_a_backlog_drains_in_order_without_delaying_retained_topics(broker, store):
    subscriber = broker.subscribe()
    add(store, 5000)
    with publisher_to(broker, store, messages_per_s=100_000) as publisher:
        publisher.retain("health", b"{}")
        wait_for(lambda: len(subscriber.sequences()) == 5000)
    assert subscriber.sequences() == list(range(1, 5001))
    assert [topic for topic, _ in subscriber.received if topic != "ready"].index("health") < 1000
    assert store.backlog() == 0


def test_only_an_acknowledgement_empties_the_outbox(broker, store, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_S", 0.5)
    subscriber = broker.subscribe()
    with publisher_to(broker, store) as publisher:
        wait_for(lambda: subscriber.payloads("status"))
        broker.process.send_signal(signal.SIGSTOP)
        add(store, 3)
        wait_for(lambda: "stopped acknowledging" in (publisher.fault or ""))
        assert store.backlog() == 3
        broker.process.send_signal(signal.SIGCONT)
        wait_for(lambda: not store.backlog() and set(subscriber.sequences()) == {1, 2, 3})


def test_a_listener_that_raises_does_not_end_delivery(broker, store):
    heard, subscriber = [], broker.subscribe()
    with publisher_to(broker, store, {"wind": lambda payload: heard.append(payload) or 1 / 0}):
        wait_for(lambda: broker.publish("wind", "3") or heard)
        add(store, 1)
        assert wait_for(subscriber.sequences) == [1]


def test_retained_and_oversized_commands_are_ignored(broker, store):
    heard = []
    broker.publish("command", "stale", "-r")
    with publisher_to(broker, store, {"command": heard.append}):
        wait_for(
            lambda: (
                broker.publish("command", "x" * 5000) or broker.publish("command", "fresh") or heard
            )
        )
    assert set(heard) == {b"fresh"}


def test_malformed_and_flooding_commands_are_ignored():
    commands = Commands()
    for payload in (
        b"",
        b"\xff",
        b"[" * 4000,
        b'"measure"',
        b'{"action": "receive"}',
        b'{"action": ["measure"]}',
    ):
        commands.receive(payload)
    assert not commands.measure.is_set()
    commands.receive(b'{"action": "measure"}')
    assert commands.measure.is_set()
    commands.measure.clear()
    commands.receive(b'{"action": "measure"}')
    assert not commands.measure.is_set()


@pytest.mark.parametrize(
    ("payload", "speeds"),
    [
        (b"3.5", [3.5]),
        (b'{"gust": 9, "speed_m_s": 4}', [4]),
        (b'{"speed_m_s": "3.5"}', [3.5]),
        (b"3,5", [3.5]),
        (b"18 km/h", [5]),
        (b"99.9", []),
        (b"NaN", []),
        (b"true", []),
        (b"-1", []),
        (b"calm", []),
    ],
)
def test_wind_payloads(payload, speeds, caplog):
    log = WindLog("speed_m_s")
    log.receive(payload)
    assert log.since(datetime.now(timezone.utc)).speeds_m_s.tolist() == speeds
    assert ("held no speed" in caplog.text) == (not speeds)


def certificate(folder, name):
    key, public = folder / f"{name}.key", folder / f"{name}.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-subj",
        f"/CN={name}",
    ]
    subprocess.run(
        [
            program("openssl"),
            *request,
            "-addext",
            f"subjectAltName=IP:{HOST}",
            "-keyout",
            key,
            "-out",
            public,
        ],
        check=True,
        capture_output=True,
    )
    return public, key


def test_tls_verifies_the_broker_and_logs_in_with_a_certificate_and_a_credential(
    tmp_path, store, monkeypatch, caplog
):
    (server, server_key), (client, client_key) = (
        certificate(tmp_path, "broker"),
        certificate(tmp_path, "stand"),
    )
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "stand", "sécret word"],
        check=True,
    )
    (tmp_path / "mqtt-password").write_bytes("sécret word\r\n".encode("utf-8-sig"))
    (tmp_path / "wrong").write_text("sécret guess")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    secure = (
        f"cafile {client}",
        f"certfile {server}",
        f"keyfile {server_key}",
        "require_certificate true",
        f"password_file {tmp_path}/users",
    )
    login = {"certificate_file": client, "key_file": client_key, "username": "stand"}
    add(store, 1)
    with closing(Mosquitto(tmp_path, *secure)) as broker:
        with publisher_to(broker, store, **login) as untrusting:
            wait_for(lambda: "certificate verify failed" in untrusting.fault)
        with publisher_to(
            broker, store, ca_file=server, password_file=tmp_path / "wrong", **login
        ) as refused:
            wait_for(lambda: "Not authorized" in refused.fault)
        assert store.backlog() == 1
        with publisher_to(broker, store, ca_file=server, **login):
            wait_for(lambda: not store.backlog())
    assert "sécret" not in caplog.text
