"""`cropstand label`."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from edge.capture.frame import Frame
from edge.capture.pictures import as_jpeg_file
from edge.capture.recordings import Recording
from edge.cli.job import frames_of
from edge.core.choices import Crop, RunnerSettings
from edge.core.errors import Faults, UserError
from edge.core.files import write_atomically
from edge.corn.detecting.passes import find_outlines
from edge.formats.labels import as_labelme, as_voc
from edge.inference.backends import open_runner
from edge.inference.networks import NETWORKS
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE
from edge.wheat.detecting.photos import find_ears


def _named(frames: Iterator[Frame], every_s: float) -> Iterator[tuple[str, Frame]]:
    due_s = -math.inf
    for number, frame in enumerate(frames, 1):
        if frame.time_s is None:
            yield Path(frame.source).stem, frame
        elif frame.time_s >= due_s:
            due_s = frame.time_s + every_s
            yield f"{Path(frame.source).stem}_frame{number:06d}", frame


def _place(out: Path, stem: str, picture: bytes) -> Path:
    """Where this very picture already is, or else a name that nothing has."""
    for number in count(1):
        path = out / (f"{stem}.jpg" if number == 1 else f"{stem} ({number}).jpg")
        if not path.exists() or path.read_bytes() == picture:
            break
    return path


def write_drafts(
    crop: Crop, recording: Recording, out: Path, settings: RunnerSettings, every_s: float
) -> None:
    """A label that exists may hold someone's corrections, so none is ever replaced."""
    suffix, written, kept = ".json" if crop is Crop.corn else ".xml", 0, 0
    with closing(open_runner(NETWORKS[crop.value], settings)) as runner, Faults() as faults:
        frames = frames_of([recording], faults, recording.frame_count())
        for stem, frame in _named(frames, every_s):
            out.mkdir(parents=True, exist_ok=True)
            source, image = Path(frame.source), frame.left
            in_place = frame.time_s is None and frame.right is None and source.parent.samefile(out)
            # Saved upright, since labelling tools differ on a photo's EXIF rotation.
            path = source if in_place else _place(out, stem, picture := as_jpeg_file(image))
            if path.with_suffix(suffix).exists():
                kept += 1
                continue
            if crop is Crop.corn:
                labels = as_labelme(path.name, image, find_outlines(runner, image))
            else:
                labels = as_voc(path.name, image, find_ears(runner, image, MIN_PHOTO_SCORE))
            if not in_place:
                write_atomically(path, picture)
            write_atomically(path.with_suffix(suffix), labels)
            written += 1
        if not written + kept:
            raise UserError(faults.pop() if faults else f"{recording.path}: holds no frames")
        tool = "LabelMe" if crop is Crop.corn else "LabelImg"
        also = f" {kept} already had labels, which are unchanged." if kept else ""
        print(f"{written} pictures are model-labelled in {out}; correct them with {tool}.{also}")
