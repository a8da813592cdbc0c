"""Start-up, memory and arithmetic: `python -m tests.benchmarks.resources`."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import av
import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from edge import demo
from edge.core.choices import Crop, RunnerSettings, TrackerName
from edge.corn.plants import PlantFinder
from edge.inference.networks import SHIPPED_WEIGHTS
from edge.inference.onnx_runner import OnnxRunner
from edge.stand.bench import bundled_scenes
from edge.wheat.follower import EarFollower
from models.export import deployed
from models.networks import storage
from tests.support import CROPSTAND, Mosquitto, write_config


class Run(NamedTuple):
    whole_s: float
    peak_mb: float
    ready_s: float | None

    @property
    def working_s(self):
        return self.whole_s - self.ready_s


def measure(*arguments):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(0.02)
        address = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}
        started, peak, ready_s = time.perf_counter(), 0, None
        process = psutil.Popen(
            [CROPSTAND, *map(str, arguments)],
            env=os.environ | address,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) if status else peak
            if ready_s:
                time.sleep(0.02)
                continue
            try:
                ready_s = b"READY" in systemd.recv(100) and time.perf_counter() - started
            except TimeoutError:
                continue
    assert process.returncode == 0
    return Run(time.perf_counter() - started, peak * 1024 / 1e6, ready_s)


def run_daemon(folder, broker, crop, site=None, **camera):
    """A recording is measured faster than messages are paced, so the pace is lifted."""
    settings = {"crop": crop, "camera": camera, "mqtt": {"messages_per_s": 100_000}, **(site or {})}
    return measure("run", "--config", write_config(folder, broker.port, **settings))


def repeated(video, times, path):
    with av.open(path, "w") as copy, av.open(video) as source:
        original = source.streams.video[0]
        stream = copy.add_stream_from_template(original)
        for turn in range(times):
            source.seek(0)
            for packet in source.demux(original):
                if packet.dts is not None:
                    packet.pts += turn * original.duration
                    packet.dts += turn * original.duration
                    packet.stream = stream
                    copy.mux(packet)
    return path


def gigaflops(crop):
    """A frame of the bundled scene on average, with a multiply and an add counted apart."""
    count = 1 if crop is Crop.corn else 30
    frames = islice(next(iter(bundled_scenes(crop).values()))(), 1 + count)
    if crop is Crop.corn:
        step = PlantFinder(RunnerSettings()).measure
    else:
        step = EarFollower(RunnerSettings(overlap=False), TrackerName.rooted, None).start
    step(next(frames))
    with patch.object(OnnxRunner, "run", side_effect=OnnxRunner.run, autospec=True) as runs:
        list(map(step, frames))
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        for _, inputs in (call.args for call in runs.call_args_list):
            name = "stereo" if "left" in inputs else crop.value
            module = deployed(storage.load(name, SHIPPED_WEIGHTS), name)
            module(*map(torch.from_numpy, inputs.values()))
    return counter.get_total_flops() / 1e9 / count


def main():
    print(f"--help: {min(measure('--help').whole_s for _ in range(3)):.2f} s")
    for crop in Crop:
        print(f"{crop.value}: {gigaflops(crop):.1f} GFLOP a frame")
    with tempfile.TemporaryDirectory() as name, closing(Mosquitto(folder := Path(name))) as broker:
        scenes = {
            "wheat": (demo.WHEAT_720P_VIDEO, {}),
            "corn": (demo.CORN_VIDEO, {"calibration": demo.CORN_CALIBRATION}),
        }
        for crop, (video, camera) in scenes.items():
            options = [own for key, value in camera.items() for own in (f"--{key}", value)]
            for times in (3, 30):
                source = repeated(video, times, folder / "long.mp4")
                runs = {
                    "daemon": run_daemon(folder, broker, crop, source=source, **camera),
                    "command": measure(crop, source, *options, "--out", folder, "--no-overlay"),
                }
                for interface, run in runs.items():
                    ready = f", ready in {run.ready_s:.1f} s" if run.ready_s else ""
                    print(
                        f"{crop} {interface}, {times} times the bundled video: "
                        f"{run.whole_s:.0f} s, {run.peak_mb:.0f} MB{ready}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
