"""Pace, brokers that discard, names that clash, metered links and `cropstand resend`."""

import json
import signal
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge import demo
from edge.cli.broker import embedded_broker
from edge.cli.resend import resend_range
from edge.core.clock import DAY_S, EARLIEST_TIME
from edge.core.config import Config, Mqtt
from edge.core.errors import UserError
from edge.core.topics import HISTORY_TOPICS
from edge.outputs.messages import schemas
from edge.outputs.mqtt import connection, delivery, errands
from edge.outputs.mqtt.publisher import Publisher
from edge.stand import health
from edge.store.archive import open_archive
from edge.store.database import Entry, Store
from tests.support import HOST, Mosquitto, cropstand, running, wait_for, write_config

CORN = {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION}


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data", 1e9)) as store:
        yield store


@pytest.fixture(params=["5", "3.1.1"])
def version(request, monkeypatch):
    """Mosquitto speaks both, so here the stand is made to take it for an older broker."""
    monkeypatch.setattr(connection, "ECHO_S", 0.3)
    monkeypatch.setattr(delivery, "FIRST_RETRY_S", 0.1)
    if request.param == "3.1.1":
        open_connection = connection.Connection.open

        def open_old(self):
            if self.protocol is connection.MQTT_5:
                raise connection.UnsupportedVersionError
            return open_connection(self)

        monkeypatch.setattr(connection.Connection, "open", open_old)
    return request.param


def add(store, count, topic="alert", time=0.0, size=0):
    entry = Entry(topic, time, lambda n: json.dumps({"sequence": n}).encode().ljust(size))
    store.append([entry] * count, {})


def publisher_to(port, store, **settings):
    return closing(Publisher(Mqtt(host=HOST, port=port, **settings), "a", store, {}, {}))


def guarded_broker(folder, *rules, queue=1000):
    (folder / "acl").write_text("\n".join(["topic readwrite cropstand/test/#", *rules, ""]))
    return closing(Mosquitto(folder, "allow_anonymous true", f"acl_file {folder}/acl", queue=queue))


def test_every_history_topic_is_checked_and_can_be_resent():
    numbered = {t for t, model in schemas.TOPICS.items() if issubclass(model, schemas.History)}
    assert set(HISTORY_TOPICS) == numbered


def test_the_default_pace_never_fills_a_slow_subscribers_queue(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(delivery, "time", SimpleNamespace(monotonic=lambda: clock.now))
    paces, queued, sent = [delivery.Pace(Mqtt().messages_per_s) for _ in range(2)], 0, 0
    while sent < 20_000:  # two stands, and a subscriber that takes one message at each step
        clock.now += 0.02
        for pace in paces:
            for _ in range(pace.allowance()):
                pace.spend()
                queued, sent = queued + 1, sent + 1
        assert queued < 1000
        queued = max(queued - 1, 0)
    assert clock.now < 400


def test_a_slow_subscriber_gets_a_backlog_that_is_larger_than_its_queue(
    tmp_path, store, monkeypatch
):
    """A twentieth of Mosquitto's queue and of our burst, at the real pace."""
    monkeypatch.setattr(delivery, "BURST_MESSAGES", delivery.BURST_MESSAGES // 20)
    received, subscribed = [], threading.Event()

    def take(_client, _data, message):
        time.sleep(0.02)
        received.append(json.loads(message.payload)["sequence"])

    add(store, 110)
    with closing(Mosquitto(tmp_path, queue=50)) as broker:
        subscriber = Client(CallbackAPIVersion.VERSION2)
        subscriber.on_message, subscriber.on_subscribe = take, lambda *_: subscribed.set()
        subscriber.connect(HOST, broker.port)
        subscriber.subscribe("cropstand/a/alert", qos=1)
        subscriber.loop_start()
        subscribed.wait()
        with publisher_to(broker.port, store):
            wait_for(lambda: len(received) == 110, 30)
        subscriber.disconnect()
        subscriber.loop_stop()
    assert received == list(range(1, 111))


def test_what_an_access_list_discards_waits_until_it_is_allowed(tmp_path, store, version):
    rules = ("topic read cropstand/#", "topic write cropstand/a/alert")
    with guarded_broker(tmp_path, *rules) as broker:
        subscriber = broker.subscribe()
        add(store, 50, "corn/traits")
        add(store, 1)
        with publisher_to(broker.port, store) as publisher:
            wait_for(lambda: "corn/traits is discarded" in (publisher.fault or ""))
            wait_for(lambda: subscriber.sequences() == [51] and store.backlog() == 50)
            with (tmp_path / "acl").open("a") as acl:
                acl.write("topic write cropstand/a/#\n")
            broker.process.send_signal(signal.SIGHUP)
            wait_for(lambda: not store.backlog() and publisher.fault is None)
        wait_for(lambda: set(subscriber.sequences()) == set(range(1, 52)))


def test_a_broker_that_hangs_up_on_a_refusal_still_gets_the_rest(tmp_path, store):
    """As Debian 12's Mosquitto does when its queues have no limit."""
    with guarded_broker(tmp_path, "topic write cropstand/a/alert", queue=0) as broker:
        add(store, 50, "corn/traits")
        add(store, 1)
        with publisher_to(broker.port, store) as publisher:
            wait_for(lambda: store.backlog() == 50 and "Not authorized" in (publisher.fault or ""))


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_a_message_over_the_brokers_limit_waits_and_holds_up_no_other(tmp_path, store, limit):
    with closing(Mosquitto(tmp_path, "allow_anonymous true", f"{limit} 5000")) as broker:
        add(store, 1, size=9000)
        add(store, 3)
        with publisher_to(broker.port, store) as publisher:
            wait_for(lambda: "discarded" in (publisher.fault or "") and store.backlog() == 1, 20)
    assert [message.sequence for message in store.unsent(0, 9)] == [1]


def test_a_broker_that_takes_few_at_a_time_gets_them_all(tmp_path, store):
    with closing(Mosquitto(tmp_path, "allow_anonymous true", "max_inflight_messages 1")) as broker:
        subscriber = broker.subscribe()
        add(store, 60)
        with publisher_to(broker.port, store):
            wait_for(lambda: subscriber.sequences() == list(range(1, 61)))


def test_the_doctors_probe_fails_where_messages_are_discarded(tmp_path, version):
    with guarded_broker(tmp_path, "topic readwrite cropstand/allowed/#") as broker:
        settings = Mqtt(host=HOST, port=broker.port)
        errands.probe(settings, "allowed")
        with pytest.raises(UserError, match="read and write cropstand/other/#"):
            errands.probe(settings, "other")


def test_a_broker_without_mqtt_5_is_served(store):
    add(store, 30)
    with embedded_broker() as port, publisher_to(port, store) as publisher:
        wait_for(lambda: not store.backlog(), 30)
        assert publisher.fault is None


def test_a_stand_does_not_clash_with_its_own_reports(broker, store, version):
    subscriber = broker.subscribe()
    for run in range(2):
        with publisher_to(broker.port, store) as publisher:
            publisher.retain("health", b'{"schema": "cropstand.health.v1", "run": %d}' % run)
            wait_for(lambda run=run: len(subscriber.payloads("health")) > run)
            add(store, 1)
            wait_for(lambda: not store.backlog())
        assert publisher.clash.clashes == 0


def test_two_stands_of_one_name_stay_connected_and_both_raise_an_alert(broker, tmp_path):
    subscriber = broker.subscribe()
    with ExitStack() as stands:
        for count, folder in enumerate((tmp_path / "east", tmp_path / "west"), 1):
            folder.mkdir()
            camera = CORN | {"loop": True}
            config = write_config(folder, broker.port, crop="corn", camera=camera, interval_s=600)
            stands.enter_context(running(config))
            wait_for(lambda count=count: len(subscriber.payloads("latest/corn")) == count)
        wait_for(lambda: len(subscriber.payloads("alert")) == 2)
        assert subscriber.payloads("status") == [b"online"] * 2
    assert [alert["kind"] for alert in subscriber.messages("alert")] == ["name_clash"] * 2


def test_what_is_kept_local_is_stored_and_leaves_no_gap(broker, tmp_path):
    subscriber = broker.subscribe()
    mqtt = {"keep_local": ["corn/skeleton"]}
    with running(write_config(tmp_path, broker.port, crop="corn", camera=CORN, mqtt=mqtt)):
        wait_for(lambda: b"offline" in subscriber.payloads("status"))
    with open_archive(tmp_path / "data") as archive:
        skeletons = list(archive.between("corn/skeleton", 0, 1e10))
    traits = subscriber.messages("corn/traits")
    assert [s["plant"] for s in skeletons] == [t["plant"] for t in traits] == [1, 2, 3]
    assert subscriber.sequences() == [1, 2, 3, 4]  # the plants and their canopy
    assert not subscriber.payloads("corn/skeleton")


def test_a_metered_link_gets_health_seldom_but_news_at_once(broker, store, monkeypatch):
    monkeypatch.setattr(health, "REPORT_EVERY_S", 0.01)
    config, shown, sent = Config(stand="a", crop="corn", mqtt={"health_every_s": 600}), [], []
    sink = SimpleNamespace(show=shown.append, retain=sent.append, row_offset_px=None)
    with (
        publisher_to(broker.port, store) as publisher,
        closing(health.HealthReporter(config, health.Vitals(), store, publisher, sink)) as reporter,
    ):
        wait_for(lambda: len(shown) > 5)
        assert len(sent) == 1
        reporter.report_soon()
        wait_for(lambda: len(sent) == 2)


@pytest.fixture
def four_days(store):
    for day in range(4):
        add(store, 5, "corn/traits", EARLIEST_TIME + (day + 0.5) * DAY_S)
    store.acknowledge(range(1, 21))


def test_resend_gives_days_or_sequences_again_while_the_stand_runs(
    broker, tmp_path, store, four_days, caplog
):
    subscriber, config = broker.subscribe(), write_config(tmp_path, broker.port, crop="corn")
    with publisher_to(broker.port, store):
        result = cropstand(
            "resend", "--config", config, "--from", "2026-01-02", "--to", "2026-01-03"
        )
        assert "Sent 10 messages" in result.stdout, result.stderr
        resend_range(config, "18", "22")
        wait_for(lambda: subscriber.sequences() == [*range(6, 16), 18, 19, 20])
        assert subscriber.payloads("status") == [b"online"]
    assert "2 of that range are not in the store" in caplog.text


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [
        ("June", None, "--from June: not a day"),
        ("21", None, "nothing to send"),
        ("9", "3", "nothing to send"),
        ("1", None, "is discarded"),
    ],
)
def test_resend_names_why_it_cannot(tmp_path, four_days, first, last, cause):
    with guarded_broker(tmp_path) as broker, pytest.raises(UserError, match=cause):
        resend_range(write_config(tmp_path, broker.port, crop="corn"), first, last)
