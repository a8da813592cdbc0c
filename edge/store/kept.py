"""The pictures behind a stand's measurements, as they lie on disk."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from calibration.rig import Lens, StereoRig
from edge.capture.frame import Frame
from edge.capture.recordings import Recording, raise_error
from edge.core.errors import EXPECTED_ERRORS, UserError
from edge.core.traits import Missing
from edge.wheat.sway.wind import Wind

FOLDER = "pictures"
STILL, CLIP = ".jpg", ".mp4"
NAME = re.compile(r"\d{4}-\d\d-\d\d/(\d{8}T\d{9})Z\.(jpg|mp4)", re.ASCII)

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]


class _Rig(BaseModel):
    size: tuple[int, int]
    matrices: tuple[Matrix, Matrix]  # left and right
    distortions: tuple[list[float], list[float]]
    rotation: Matrix
    translation_mm: Vector

    @staticmethod
    def of(rig: StereoRig) -> "_Rig":
        return _Rig(
            size=rig.size,
            matrices=(rig.left.matrix.tolist(), rig.right.matrix.tolist()),
            distortions=(rig.left.distortion.tolist(), rig.right.distortion.tolist()),
            rotation=rig.rotation.tolist(),
            translation_mm=rig.translation_mm.tolist(),
        )

    @cached_property
    def stereo_rig(self) -> StereoRig:
        left, right = map(Lens, map(np.array, self.matrices), map(np.array, self.distortions))
        pose = np.array(self.rotation), np.array(self.translation_mm)
        return StereoRig(self.size, left, right, *pose)


class _Wind(BaseModel):
    times_s: list[float]  # from the first frame
    speeds_m_s: list[float]
    reach_s: float

    @staticmethod
    def of(wind: Wind) -> "_Wind":
        since = slice(max(int(np.searchsorted(wind.times_s, 0)) - 1, 0), None)
        times_s, speeds = wind.times_s[since].tolist(), wind.speeds_m_s[since].tolist()
        return _Wind(times_s=times_s, speeds_m_s=speeds, reach_s=wind.reach_s)

    @property
    def readings(self) -> Wind:
        return Wind(np.array(self.times_s), np.array(self.speeds_m_s), self.reach_s)


class Notes(BaseModel):
    """What a picture needs beside it to be measured again."""

    format: int = 1
    captured: datetime
    eyes: int
    rig: _Rig | None
    no_depth: str  # why there is no rig, if there is none
    up: Vector | None
    quarter_turns: int
    wind: _Wind | None = None

    @staticmethod
    def of(frame: Frame, wind: Wind | None) -> "Notes":
        return Notes(
            captured=frame.captured,
            eyes=1 if frame.right is None else 2,
            rig=_Rig.of(frame.rig) if frame.rig else None,
            no_depth="" if frame.rig else frame.no_depth.reason,
            up=None if frame.up is None else frame.up.tolist(),
            quarter_turns=frame.quarter_turns,
            wind=_Wind.of(wind) if wind else None,
        )

    def restore(self, frame: Frame) -> Frame:
        """A frame of the file, as it was when it was measured."""
        left, right = frame.eyes() if self.eyes == 2 else (frame.left, None)
        captured = self.captured + timedelta(seconds=frame.time_s or 0)
        return replace(
            frame,
            left=left,
            right=right,
            rig=self.rig.stereo_rig if self.rig else None,
            no_depth=Missing(self.no_depth) if self.no_depth else frame.no_depth,
            up=None if self.up is None else np.array(self.up),
            quarter_turns=self.quarter_turns,
            captured=captured,
            taken=captured,
        )


def side_by_side(frame: Frame) -> np.ndarray:
    return frame.left if frame.right is None else np.hstack([frame.left, frame.right])


@dataclass(frozen=True, order=True)
class Kept:
    """A still or a clip. Its name is what messages give as their `picture`."""

    name: str
    folder: Path

    @staticmethod
    def at(folder: Path, captured: datetime, ending: str) -> "Kept":
        stamp = f"{captured.astimezone(timezone.utc):%Y-%m-%d/%Y%m%dT%H%M%S%f}"
        return Kept(f"{stamp[:-3]}Z{ending}", folder)

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def notes_path(self) -> Path:
        return self.folder / f"{self.name}.json"

    @property
    def captured(self) -> datetime:
        return datetime.strptime(Path(self.name).stem, "%Y%m%dT%H%M%S%f%z")

    def notes(self) -> Notes:
        try:
            return Notes.model_validate_json(self.notes_path.read_bytes())
        except ValidationError as error:
            raise UserError(f"{self.notes_path}: damaged") from error

    def frame(self) -> Frame:
        """The first, upright and with its rig, as it was measured."""
        return self.notes().restore(next(Recording(self.path).frames()))


def list_kept(directory: Path, day: str = "*") -> list[Kept]:
    """In order of capture. Files with other names are the user's."""
    folder = directory / FOLDER
    names = (f"{path.parent.name}/{path.name}" for path in folder.glob(f"{day}/*"))
    return sorted(Kept(name, folder) for name in names if NAME.fullmatch(name))


def nearest_still(directory: Path, time: datetime) -> Kept | None:
    """A measurement's own, or once that is thinned out, the closest within a day or so."""
    days = (time.astimezone(timezone.utc) + timedelta(step) for step in (-1, 0, 1))
    near = (kept for day in days for kept in list_kept(directory, f"{day:%Y-%m-%d}"))
    stills = (kept for kept in near if kept.name.endswith(STILL))
    return min(stills, key=lambda kept: abs(kept.captured - time), default=None)


@dataclass(frozen=True)
class KeptRecording(Recording):
    """A kept file as a pipeline's source. A `calibration` takes the place of the kept one."""

    def __post_init__(self) -> None:
        """A running stand may thin the file out at any time, which `frames` then reports."""

    @property
    def kept(self) -> Kept:
        return Kept(f"{self.path.parent.name}/{self.path.name}", self.path.parents[1])

    def frames(self, on_error: Callable[[Exception], None] = raise_error) -> Iterator[Frame]:
        try:
            notes = self.kept.notes()
            for stored in Recording(self.path).frames():
                frame = notes.restore(stored)
                # The pipeline turns it again, by gravity or by the configuration as it is now.
                if frame.up is not None or self.calibration:
                    frame = frame.turned_to(0)
                yield frame.as_stereo(self.calibration) if self.calibration else frame
        except EXPECTED_ERRORS as error:
            on_error(error)
