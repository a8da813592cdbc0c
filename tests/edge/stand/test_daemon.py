"""The real command, the shipped weights, SQLite, Mosquitto and mosquitto_sub."""

import json
import os
import random
import re
import signal
import socket
import time

import cv2
import numpy as np
import pytest

from edge import demo
from edge.capture import live
from edge.core import host
from edge.stand import daemon
from tests.support import ROOT, STAND_INS, cropstand, running, wait_for, write_config

CORN = {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION}
LOOPED_WHEAT = {
    "crop": "wheat",
    "camera": {"source": demo.WHEAT_VIDEO, "loop": True},
    "wheat": {"window_s": 1},
}


def test_corn_is_delivered_and_keeps_its_ids_and_sequence_across_a_restart(broker, tmp_path):
    subscriber = broker.subscribe()
    config = write_config(tmp_path, broker.port, crop="corn", camera=CORN)
    for _ in range(2):
        assert cropstand("run", "--config", config).returncode == 0
    wait_for(lambda: subscriber.payloads("status") == [b"online", b"offline"] * 2)
    assert subscriber.sequences() == list(range(1, 15))
    assert [plot["plants"] for plot in subscriber.messages("corn/canopy")] == [3, 3]
    traits, skeletons = subscriber.messages("corn/traits"), subscriber.messages("corn/skeleton")
    assert [message["plant"] for message in traits] == [1, 2, 3, 1, 2, 3]
    assert [leaf["leaf"] for leaf in traits[0]["leaves"]] == [
        leaf["leaf"] for leaf in traits[3]["leaves"]
    ]
    assert (traits[0]["schema"], traits[0]["stand"], traits[0]["time"][-1]) == (
        "cropstand.corn.traits.v1",
        "north-1",
        "Z",
    )
    assert traits[0]["lean_deg"] is None
    assert traits[0]["missing"]["lean_deg"] == "gravity is not known"
    assert np.linalg.norm(
        np.diff(skeletons[0]["stem"]["mm"], axis=0), axis=1
    ).sum() == pytest.approx(traits[0]["height_mm"], rel=0.01)
    assert subscriber.messages("health")[-1]["backend"].startswith("onnxruntime")
    assert len(subscriber.messages("latest/corn")[-1]["plants"]) == 3


def test_wheat_measured_while_the_broker_is_down_arrives_later_by_plot(
    broker, tmp_path, start_daemon
):
    subscriber = broker.subscribe()
    broker.process.terminate()
    broker.process.wait()
    plots = [
        {"name": "west", "genotype": "Paragon", "polygon": [[0, 0], [320, 0], [320, 384], [0, 384]]}
    ]
    process = start_daemon(
        write_config(
            tmp_path,
            broker.port,
            crop="wheat",
            camera={"source": demo.WHEAT_VIDEO},
            wheat={"window_s": 10},
            plots=plots,
        )
    )
    assert any("recording has ended" in line for line in process.stderr)
    broker.start()
    assert process.wait(90) == 0
    (traits,), (paths,) = (
        wait_for(lambda topic=topic: subscriber.messages(topic))
        for topic in ("wheat/traits", "wheat/trajectories")
    )
    assert (traits["plot"], traits["genotype"], traits["frames"]) == ("west", "Paragon", 300)
    assert traits["ears"] == len(paths["ears"]) == pytest.approx(16, abs=2)
    assert traits["median_frequency_hz"] == pytest.approx(1.3, abs=0.15)
    assert all(
        len(ear["px"]) == len(paths["times_s"]) and ear["x_px"] <= 320 for ear in paths["ears"]
    )


def test_no_sequence_is_lost_across_random_kills(broker, tmp_path, start_daemon):
    subscriber, rng = broker.subscribe(), random.Random(0)
    time.sleep(2.5)  # until the broker has saved the subscription
    config = write_config(tmp_path, broker.port, **LOOPED_WHEAT)
    process = start_daemon(config)

    def newest():
        return max(subscriber.sequences(), default=0)

    for kill in range(int(os.environ.get("CROPSTAND_KILLS", "4"))):
        seen = newest()
        wait_for(lambda seen=seen: newest() > seen)
        time.sleep(rng.uniform(0, 1.2))
        if kill % 2:
            broker.kill()
            time.sleep(rng.uniform(0, 1.2))
            broker.start()
        else:
            process.kill()
            process.wait()
            process = start_daemon(config)
    last = newest() + 4
    wait_for(lambda: set(subscriber.sequences()) >= set(range(1, last + 1)))
    assert b"offline" in subscriber.payloads("status")  # the will


@pytest.mark.parametrize("hanging", ["broker", "camera"])
def test_sigterm_ends_it_with_offline_whatever_hangs(broker, tmp_path, start_daemon, zed, hanging):
    subscriber = broker.subscribe()
    calls = zed("SUCCESS SUCCESS HANG")
    process = start_daemon(
        write_config(
            tmp_path, broker.port, **({"crop": "corn"} if hanging == "camera" else LOOPED_WHEAT)
        )
    )
    wait_for(
        subscriber.sequences
        if hanging == "broker"
        else lambda: "hang" in calls() and subscriber.payloads("status")
    )
    if hanging == "broker":
        broker.process.send_signal(signal.SIGSTOP)
    process.terminate()
    unit = (ROOT / "systemd/cropstand.service").read_text()
    assert process.wait(int(re.search(r"^TimeoutStopSec=(\d+)$", unit, re.M)[1])) == 0
    broker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: subscriber.payloads("status")[-1] == b"offline")


def test_tensorrt_without_engines_is_a_published_fault(broker, tmp_path, monkeypatch):
    subscriber = broker.subscribe()
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    result = cropstand(
        "run",
        "--config",
        write_config(
            tmp_path, broker.port, crop="corn", camera=CORN, inference={"engines": "none"}
        ),
    )
    assert result.returncode == 1
    assert "build_engines.py" in result.stderr.splitlines()[-1]
    assert "no verified engine" in wait_for(lambda: subscriber.messages("health"))[-1]["fault"]


def camera_states(subscriber):
    return [health["camera"] for health in subscriber.messages("health")]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(live, "SETTLING_S", 0)
    monkeypatch.setattr(daemon, "GIVE_UP_S", 0.3)
    monkeypatch.setattr(daemon, "CAMERA_LOST_S", 0)


def test_a_live_stand_waits_for_its_camera_measures_a_burst_rests_and_obeys(
    broker, tmp_path, zed, impatient, monkeypatch
):
    subscriber = broker.subscribe()
    calls = zed("CAMERA_NOT_DETECTED", "SUCCESS MAGENTA", "SUCCESS SUCCESS")
    monkeypatch.setenv("NOTIFY_SOCKET", f"@cropstand-test-{os.getpid()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + os.environ["NOTIFY_SOCKET"][1:])
        with running(
            write_config(
                tmp_path,
                broker.port,
                crop="corn",
                corn={"burst_frames": 2},
                mqtt={"commands": True},
            )
        ):
            wait_for(
                lambda: (
                    "resting" in camera_states(subscriber)
                    and len(subscriber.messages("corn/traits")) == 3
                )
            )
            assert calls().count("open") == 3
            broker.publish("cropstand/north-1/command", '{"action": "snapshot"}')
            broker.publish("cropstand/north-1/command", '{"action": "measure"}')
            wait_for(lambda: len(subscriber.messages("corn/traits")) == 6)
        assert (systemd.recv(99), systemd.recv(99)) == (b"READY=1", b"WATCHDOG=1")
    assert {"lost", "magenta", "ok"} <= set(camera_states(subscriber))
    assert subscriber.messages("alert")[0]["kind"] == "camera_lost"
    traits = subscriber.messages("corn/traits")[0]
    assert traits["frames"] == 2
    assert 0 <= traits["lean_deg"] < 25
    assert len(subscriber.payloads("latest/snapshot")) == 2
    assert cv2.imdecode(
        np.frombuffer(subscriber.payloads("latest/snapshot")[0], np.uint8), 1
    ).shape == (720, 1280, 3)


def test_night_gives_no_measurement_and_commands_are_off_by_default(
    broker, tmp_path, zed, impatient
):
    subscriber = broker.subscribe()
    calls = zed("SUCCESS DARK")
    with running(write_config(tmp_path, broker.port, crop="corn")):
        wait_for(lambda: "dark" in camera_states(subscriber))
        broker.publish("cropstand/north-1/command", '{"action": "measure"}')
        time.sleep(2)
    assert calls().count("open") == 1
    assert not subscriber.sequences()


def test_wind_from_a_topic_is_joined(broker, tmp_path):
    subscriber = broker.subscribe()

    def joined():
        broker.publish("mast/wind", json.dumps({"speed_m_s": 4}))
        windows = subscriber.messages("latest/wheat")
        return any(window["plots"][0]["wind_m_s"] == 4 for window in windows)

    settings = LOOPED_WHEAT | {"wheat": {"window_s": 1, "wind_topic": "mast/wind"}}
    with running(write_config(tmp_path, broker.port, **settings)):
        assert wait_for(joined)


def test_an_unreadable_thermal_zone_is_passed_over(tmp_path):
    for index, content in enumerate(["", "-256000\n", "51500\n", None]):
        (tmp_path / f"thermal_zone{index}").mkdir()
        path = tmp_path / f"thermal_zone{index}/temp"
        path.mkdir() if content is None else path.write_text(content)
    assert host.hottest_c(tmp_path) == 51.5
