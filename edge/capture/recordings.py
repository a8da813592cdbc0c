"""Frames from a photo, a folder of photos, a video or an SVO recording."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from calibration.files import Calibration
from edge.capture import dates, video, zed
from edge.capture.frame import Frame
from edge.capture.pictures import PICTURE_SUFFIXES, list_pictures, read_picture
from edge.core.errors import EXPECTED_ERRORS

SVO_SUFFIXES = {".svo", ".svo2"}
RIGHT_OF = {"left": "right", "Left": "Right", "LEFT": "RIGHT"}
LEFT_WORD = re.compile("|".join(RIGHT_OF))


def _right_eye(left: Path) -> Path | None:
    """The file of the same name with "right" for "left", in its own name or its folder's."""

    def swap(name: str) -> str:
        return LEFT_WORD.sub(lambda word: RIGHT_OF[word[0]], name)

    in_folder = left.parent.parent / swap(left.parent.name)
    candidates = (
        left.with_name(swap(left.name)),
        in_folder / left.name,
        in_folder / swap(left.name),
    )
    return next((path for path in candidates if path != left and path.is_file()), None)


def _photos_at(path: Path) -> list[Path]:
    return list_pictures(path) if path.is_dir() else [path]


def stereo_photos(path: Path) -> dict[Path, Path | None]:
    """Each left eye's file and the right eye's, or None where one file holds both."""
    path = next((path / name for name in RIGHT_OF if (path / name).is_dir()), path)
    pairs = {left: _right_eye(left) for left in _photos_at(path)}
    right_eyes = set(pairs.values())
    return {left: right for left, right in pairs.items() if left not in right_eyes}


def read_photo(left: Path, right: Path | None) -> Frame:
    eyes = read_picture(left), read_picture(right) if right else None
    return Frame(str(left), *eyes, taken=dates.of_photo(left))


def raise_error(error: Exception) -> None:
    raise error


@dataclass(frozen=True)
class Recording:
    path: Path
    calibration: Calibration | None = None
    fps: float | None = None  # replaces the file's own timing, and makes photos a sequence

    def __post_init__(self) -> None:
        self.path.stat()

    @property
    def holds_photos(self) -> bool:
        return self.path.is_dir() or self.path.suffix.lower() in PICTURE_SUFFIXES

    @property
    def is_svo(self) -> bool:
        return self.path.suffix.lower() in SVO_SUFFIXES

    def frame_count(self) -> int | None:
        if self.holds_photos:
            return len(self._photos)
        return None if self.is_svo else video.count_frames(self.path)

    def frames(self, on_error: Callable[[Exception], None] = raise_error) -> Iterator[Frame]:
        """`on_error` is told of each unreadable photo, and of damage that ends a video early."""
        if self.holds_photos:
            for index, (left, right) in enumerate(self._photos.items()):
                try:
                    photo = read_photo(left, right)
                    yield self._finish(photo, index, self._needs_splitting(photo))
                except EXPECTED_ERRORS as error:
                    on_error(error)
            return
        read = zed.read_svo if self.is_svo else video.read_video
        try:
            for index, frame in enumerate(read(self.path)):
                assert frame.time_s is not None
                if index == 0:
                    start_s, split = frame.time_s, self._needs_splitting(frame)
                yield self._finish(replace(frame, time_s=frame.time_s - start_s), index, split)
        except EXPECTED_ERRORS as error:
            on_error(error)

    @cached_property
    def _photos(self) -> dict[Path, Path | None]:
        return (
            stereo_photos(self.path) if self.calibration else dict.fromkeys(_photos_at(self.path))
        )

    def _needs_splitting(self, frame: Frame) -> bool:
        """Measured as one picture, two eyes would count everything twice."""
        return not self.calibration and frame.is_side_by_side()

    def _finish(self, frame: Frame, index: int, split: bool) -> Frame:
        frame = replace(frame.split() if split else frame, number=index + 1)
        if self.fps:
            frame = replace(frame, time_s=index / self.fps, time_is_guessed=False)
        # An SVO recording brings its own calibration, and is already rectified with it.
        if self.calibration and not frame.rig:
            frame = frame.as_stereo(self.calibration)
            if index == 0 or frame.time_s is None:
                frame = frame.with_fit()
        return frame
