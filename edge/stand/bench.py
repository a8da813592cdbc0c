"""Times whole jobs, from a file to stored messages, and each of their stages."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from calibration.formats import load_calibration
from calibration.rig import Lens, StereoRig
from edge import demo
from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.core import timing
from edge.core.choices import Crop, RunnerSettings
from edge.core.errors import UserError
from edge.core.prefetch import read_ahead
from edge.corn.pipeline import CornMeasurement, CornPipeline
from edge.outputs import journal
from edge.outputs.messages.bodies import history_messages
from edge.pipeline.base import Setup
from edge.pipeline.sink import Measurement, Sink, View
from edge.store.database import Store
from edge.wheat.pipeline import SwayMeasurement, WheatPipeline

MOST_FRAMES = {Crop.wheat: 900, Crop.corn: 30}
WARM_UP_FRAMES = {Crop.wheat: 10, Crop.corn: 2}
PUBLISHING = "messages"
ZED_720P = StereoRig.ideal((1280, 720), Lens.of(533, 533, 640, 360), 120)
DISPARITY_PX = 60

Frames = Callable[[], Iterator[Frame]]


@dataclass(frozen=True)
class Timings:
    backend: str
    frames: int
    found: int  # ears, or the most plants in a frame
    stages_ms: dict[str, float]  # a frame, with one stage running at a time
    whole_ms: float  # a frame, with decoding, the network and the rest overlapping

    @property
    def host_ms(self) -> float:
        apart = (timing.DECODING, timing.NETWORK)
        return sum(ms for name, ms in self.stages_ms.items() if name not in apart)


def _repeated(recording: Recording) -> Iterator[Frame]:
    while True:
        yield from recording.frames()


def _wheat_scene(stereo: bool) -> Iterator[Frame]:
    for index, frame in enumerate(_repeated(Recording(demo.WHEAT_720P_VIDEO))):
        frame = replace(frame, time_s=index / 30)
        if stereo:  # a flat canopy, which costs as much to match as a deep one
            frame = replace(frame, right=np.roll(frame.left, -DISPARITY_PX, 1), rig=ZED_720P)
        yield frame


def bundled_scenes(crop: Crop) -> dict[str, Frames]:
    if crop is Crop.corn:
        recording = Recording(demo.CORN_VIDEO, load_calibration(demo.CORN_CALIBRATION))
        return {"1080p stereo": partial(_repeated, recording)}
    return {"720p": partial(_wheat_scene, False), "720p stereo": partial(_wheat_scene, True)}


def _decoded(frames: Iterator[Frame]) -> Iterator[Frame]:
    while True:
        with timing.stage(timing.DECODING):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


class _StoreSink(Sink):
    def __init__(self, store: Store) -> None:
        self._store, self.frames, self.found = store, 0, 0

    def saw(self, view: View) -> None:
        self.frames += 1

    @timing.stage(PUBLISHING)
    def measured(self, measurement: Measurement) -> None:
        journal.record(self._store, "bench", history_messages(measurement), measurement.state)
        if isinstance(measurement, CornMeasurement):
            self.found = max(self.found, len(measurement.plants))
        elif isinstance(measurement, SwayMeasurement):
            self.found = len(measurement.plots[0].ears)


def _run(crop: Crop, frames: Frames, settings: RunnerSettings) -> Timings:
    first = next(frames())
    if crop is Crop.wheat and first.time_s is None:
        raise UserError(f"{first.source}: wheat is timed on a video")
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder), 1e9)) as store:
        setup, sink = Setup(settings, recall=store.state), _StoreSink(store)
        pipeline = WheatPipeline(setup, sink) if crop is Crop.wheat else CornPipeline(setup, sink)
        with closing(pipeline):
            pipeline.run(islice(frames(), WARM_UP_FRAMES[crop]))
            timed, sink.frames = _decoded(islice(frames(), MOST_FRAMES[crop])), 0
            started = time.perf_counter()
            with timing.recorded() as seconds:
                pipeline.run(read_ahead(timed) if settings.overlap else timed)
            whole_s = time.perf_counter() - started
    if not (count := sink.frames):
        raise UserError(f"{first.source}: no frame passes the frame checks")
    stages_ms = {name: 1000 * stage_s / count for name, stage_s in seconds.items()}
    return Timings(pipeline.backend, count, sink.found, stages_ms, 1000 * whole_s / count)


def time_job(crop: Crop, frames: Frames, settings: RunnerSettings) -> Timings:
    in_turn = _run(crop, frames, replace(settings, overlap=False))
    return replace(in_turn, whole_ms=_run(crop, frames, settings).whole_ms)
