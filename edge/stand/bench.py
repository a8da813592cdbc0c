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
from edge.capture.quality import FrameInspector
from edge.capture.recordings import Recording
from edge.core import timing
from edge.core.choices import Crop, RunnerSettings, TrackerName
from edge.core.errors import UserError
from edge.core.prefetch import one_ahead, read_ahead
from edge.core.site import Site
from edge.corn.history import PlantHistory
from edge.corn.measuring.burst import fuse
from edge.corn.plants import PlantFinder
from edge.outputs.messages.bodies import Message, corn_messages, wheat_messages
from edge.store.database import Entry, Store
from edge.wheat.analysis import analyse
from edge.wheat.pipeline import WheatPipeline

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


def _checked(frames: Iterator[Frame]) -> Iterator[Frame]:
    inspector = FrameInspector(live=False)
    while True:
        with timing.stage(timing.DECODING):
            frame = next(frames, None)
        if frame is None:
            return
        inspector.fault(frame)
        yield frame


def _store(store: Store, messages: list[Message]) -> None:
    def encode(message: Message, sequence: int) -> bytes:
        return message.encode("bench", sequence=sequence)

    store.append([Entry(m.topic, m.time.timestamp(), partial(encode, m)) for m in messages], {})


def _wheat_job(pipeline: WheatPipeline, frames: Iterator[Frame], store: Store) -> tuple[int, int]:
    pipeline.restart()
    for glimpse in one_ahead(map(pipeline.look, frames)):
        pipeline.follow(glimpse)
    window = pipeline.take_window()
    (sway,) = analyse(window, TrackerName.rooted, Site())
    assert window.started is not None
    with timing.stage(PUBLISHING):
        _store(store, list(wheat_messages(window.started, sway)))
    return len(window.times_s), len(sway.ears)


def _corn_job(pipeline: PlantFinder, frames: Iterator[Frame], store: Store) -> tuple[int, int]:
    history, counts = PlantHistory(), []
    for frame, plants in pipeline.measure_each(frames):
        counts.append(len(plants))
        measurements = fuse([plants])
        with timing.stage(PUBLISHING):
            identities = history.observe(frame.captured.timestamp(), plants)
            pairs = zip(measurements, identities, strict=True)
            _store(store, [m for pair in pairs for m in corn_messages(frame.captured, *pair)])
    return len(counts), max(counts)


def _run(crop: Crop, frames: Frames, settings: RunnerSettings) -> Timings:
    pipeline = WheatPipeline(settings) if crop is Crop.wheat else PlantFinder(settings)
    job: Callable[..., tuple[int, int]] = _wheat_job if crop is Crop.wheat else _corn_job
    with (
        closing(pipeline),
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder), 1e9)) as store,
    ):
        first = next(frames())
        if crop is Crop.wheat and first.time_s is None:
            raise UserError(f"{first.source}: wheat is timed on a video")
        job(pipeline, islice(frames(), WARM_UP_FRAMES[crop]), store)
        timed = _checked(islice(frames(), MOST_FRAMES[crop]))
        started = time.perf_counter()
        with timing.recorded() as seconds:
            count, found = job(pipeline, read_ahead(timed) if settings.overlap else timed, store)
        whole_s = time.perf_counter() - started
    stages_ms = {name: 1000 * own / count for name, own in seconds.items()}
    return Timings(pipeline.backend, count, found, stages_ms, 1000 * whole_s / count)


def time_job(crop: Crop, frames: Frames, settings: RunnerSettings) -> Timings:
    in_turn = _run(crop, frames, replace(settings, overlap=False))
    return replace(in_turn, whole_ms=_run(crop, frames, settings).whole_ms)
