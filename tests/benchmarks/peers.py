"""cropstand beside its peers, in one run: `python -m tests.benchmarks.peers --help`.

cropstand's whole jobs are the daemon's, from when it is ready until Mosquitto has its last message.
A peer's clock starts once it is loaded and warm, and it publishes nothing.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
import typer
import yaml
from rich import print as show
from rich.table import Table

from calibration.formats import load_calibration
from edge.capture.pictures import list_pictures
from edge.capture.recordings import Recording
from edge.cli.bench import stage_table
from edge.core.choices import Crop, RunnerSettings
from edge.stand.bench import time_job
from edge.wheat.detecting.detections import Detections
from edge.wheat.tracking.rooted_tracker import RootedTracker
from models.export import blank_inputs, deployed
from models.networks import storage
from models.scenes.sway import sway
from tests.benchmarks.resources import run_daemon
from tests.support import Mosquitto

CORN_FRAMES = 48
PAPER_SHAPES = {
    "corn": {"image": (1, 1088, 1920, 3)},
    "stereo": {"left": (1, 704, 640, 3), "right": (1, 704, 832, 3), "planes": (48,)},
}


def peer(python, folder, *arguments):
    script = Path(__file__).with_name("peer_jobs.py")
    offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(folder)}
    printed = subprocess.run(
        [python.absolute(), script, *map(str, arguments)],
        cwd=folder,
        env=os.environ | offline,
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    stages = json.loads(printed.splitlines()[-1])
    show(f"peer, {arguments[0]}:", {name: round(ms, 2) for name, ms in stages.items()})
    return sum(stages.values())


def swaying_boxes(ears, frames=300):
    """A breeze, with the same crowding for any number of ears, and one in ten hidden."""
    rng = np.random.default_rng(ears)
    rests = rng.uniform(0, 95 * ears**0.5, (ears, 2))
    sides = np.exp(rng.normal(np.log(50), 0.25, (ears, 2)))
    for offsets in sway(rng, rests, 1.3 * np.exp(rng.normal(0, 0.15, ears)), 15, frames):
        boxes = np.c_[rests + offsets - sides / 2, sides] + rng.normal(0, 1.3, (ears, 4))
        yield np.c_[boxes, rng.uniform(0.6, 0.95, ears)][rng.random(ears) > 0.1]


def time_tracker(frames):
    tracker = RootedTracker()
    found = [Detections.from_boxes(boxes[:, :4], boxes[:, 4]) for boxes in frames]
    started = time.perf_counter()
    for index, detections in enumerate(found):
        tracker.update(index / 30, detections)
    return 1000 * (time.perf_counter() - started) / len(frames)


@torch.no_grad()
def time_paper_networks():
    total_s = 0.0
    for name, shapes in PAPER_SHAPES.items():
        module, started = deployed(storage.create(name, "paper"), name), time.perf_counter()
        module(*blank_inputs(shapes))
        total_s += time.perf_counter() - started
    return 1000 * total_s


def time_corn(python, folder, broker, scene):
    pictures, calibration = list_pictures(scene / "frames"), scene / "camera.conf"
    (many := folder / scene.name).mkdir()
    for index in range(CORN_FRAMES):
        picture = pictures[index % len(pictures)]
        (many / f"{index}{picture.suffix}").symlink_to(picture)
    frames = Recording(scene / "frames", load_calibration(calibration)).frames
    show(stage_table(Crop.corn, {scene.name: time_job(Crop.corn, frames, RunnerSettings())}))
    site = next((yaml.safe_load(path.read_text()) for path in scene.glob("site.yaml")), None)
    run = run_daemon(folder, broker, "corn", site, source=many, calibration=calibration)
    return 1000 * run.working_s / CORN_FRAMES, peer(python, folder, "corn", *pictures)


def main(python: Path, yolo_onnx: Path, wheat_video: Path, plant: Path, plot: Path):
    """PYTHON is that of an environment with: ultralytics trackers onnx onnxruntime lap.

    PLANT and PLOT are folders with frames/, camera.conf and perhaps site.yaml.
    """
    rows = []
    with tempfile.TemporaryDirectory() as name, closing(Mosquitto(folder := Path(name))) as broker:
        video = Recording(wheat_video)
        stages = time_job(Crop.wheat, video.frames, RunnerSettings())
        show(stage_table(Crop.wheat, {"cropstand": stages}))
        ours = run_daemon(folder, broker, "wheat", source=wheat_video.absolute()).working_s
        other = peer(python, folder, "wheat", yolo_onnx.absolute(), wheat_video.absolute())
        rows.append(
            ("Wheat video", "YOLO11n + ByteTrack", 1000 * ours / video.frame_count(), other)
        )

        for ears in (220, 2000):
            np.savez(folder / "boxes.npz", *(frames := list(swaying_boxes(ears))))
            other = peer(python, folder, "track", "boxes.npz")
            rows.append((f"Tracker, {ears} ears", "ByteTrack", time_tracker(frames), other))

        ours, other = time_corn(python, folder, broker, plant.absolute())
        rows.append(("Corn, one plant", "YOLO26n-pose + SGBM", ours, other))
        rows.append(("Corn, one plant", "paper sizes, PyTorch", ours, time_paper_networks()))
        times = time_corn(python, folder, broker, plot.absolute())
        rows.append(("Corn, a sown plot", "YOLO26n-pose + SGBM", *times))

    table = Table("job", "peer", "cropstand, ms a frame", "peer, ms a frame", "times as fast")
    for job, name, ours, other in rows:
        table.add_row(job, name, f"{ours:.2f}", f"{other:.1f}", f"{other / ours:.1f}")
    show(table)


if __name__ == "__main__":
    typer.run(main)
