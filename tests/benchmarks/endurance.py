"""The long runs. Give one of: soak-corn, soak-wheat, season, stop."""

import http.client
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

from edge import demo
from edge.core import host
from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.stand import sources
from edge.stand.daemon import Daemon
from tests.seasons import fill_season
from tests.support import CROPSTAND, Mosquitto, running, wait_for, write_config

CORN = {"source": demo.CORN_VIDEO, "calibration": demo.CORN_CALIBRATION, "loop": True}
WHEAT = {"source": demo.WHEAT_VIDEO, "loop": True}
SOAK_S, WARM_UP_S = 1800, 300


def soak(folder, broker, crop):
    """A looped recording with no pacing, and with time that runs on as a camera's does."""
    read, ticks = sources.Playback.read, count()

    def unpaced(playback, timeout_s):
        playback._due = 0
        frame = read(playback, timeout_s)
        return frame and replace(frame, time_s=next(ticks) / (4 if crop == "corn" else 30))

    config = write_config(
        folder,
        broker.port,
        crop=crop,
        camera=CORN if crop == "corn" else WHEAT,
        storage={"directory": "data", "max_mb": 50},
    )
    stop, samples = threading.Event(), []
    daemon = threading.Thread(target=Daemon(read_yaml(config, Config), stop).run)
    with patch.object(sources.Playback, "read", unpaced):
        daemon.start()
        for _ in range(SOAK_S):
            time.sleep(1)
            samples.append(host.resident_mb())
        assert daemon.is_alive()
        stop.set()
        daemon.join()
    early, late = (
        statistics.median(samples[WARM_UP_S : WARM_UP_S + 120]),
        statistics.median(samples[-120:]),
    )
    print(
        f"{crop}: {next(ticks):,} frames; {early:.0f} MB after warm-up, "
        f"{late:.0f} MB at the end ({late / early - 1:+.1%})"
    )


def season(folder, broker):
    fill_season(folder / "data", days=120, per_day=84)
    config = write_config(
        folder, broker.port, crop="corn", camera=CORN, interval_s=600, web={"port": 0}
    )
    print(f"store: {(folder / 'data/cropstand.sqlite').stat().st_size / 1e6:.0f} MB")
    with running(config) as address:
        started = time.monotonic()
        for path in ("/", "/page.js", "/state.json", "/season.json"):
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request("GET", path)
            assert connection.getresponse().read()
        print(f"page: {time.monotonic() - started:.2f} s")
    for last in ("2026-05-12", "2026-08-28"):
        started, peak = time.monotonic(), 0
        export = psutil.Popen(
            [CROPSTAND, "export", "--config", config, "--out", folder / "out", "--to", last]
        )
        while export.poll() is None:
            peak = max(peak, export.memory_info().rss)
            time.sleep(0.1)
        print(f"export to {last}: {time.monotonic() - started:.0f} s, {peak / 1e6:.0f} MB")


def stop(folder, broker):
    subscriber = broker.subscribe()
    for crop, camera in (("corn", CORN), ("wheat", WHEAT)):
        process = subprocess.Popen(
            [
                CROPSTAND,
                "run",
                "--config",
                write_config(folder, broker.port, crop=crop, camera=camera),
            ]
        )
        wait_for(lambda crop=crop: subscriber.payloads(f"{crop}/traits"))
        time.sleep(3)
        broker.process.send_signal(signal.SIGSTOP)
        started = time.monotonic()
        process.terminate()
        process.wait()
        print(f"{crop}: stopped in {time.monotonic() - started:.1f} s with the broker frozen")
        broker.process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    name, *arguments = sys.argv[1].split("-")
    with tempfile.TemporaryDirectory() as scratch, closing(Mosquitto(Path(scratch))) as mosquitto:
        {"soak": soak, "season": season, "stop": stop}[name](Path(scratch), mosquitto, *arguments)
