"""Every photo and video in a command's inputs, however deep its folders go."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from calibration.files import Calibration
from edge.capture.pictures import is_picture, natural_order
from edge.capture.recordings import SVO_SUFFIXES, Recording, stereo_photos
from edge.core.errors import UserError

VIDEO_SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv",
    ".3gp", ".h264", ".h265", *SVO_SUFFIXES,
}  # fmt: skip
# File servers and Windows put thumbnails and deleted files in these.
SYSTEM_NAMES = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

Results = Callable[[Path], Collection[Path]]


def _files_in(folder: Path, results_in: Results, passed: set[Path]) -> Iterator[Path]:
    """`passed` grows by what must not be read: earlier results, and folders that a link repeats."""
    passed |= {folder.resolve(), *(path.resolve() for path in results_in(folder))}
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith(".") or path.name in SYSTEM_NAMES or path.resolve() in passed:
            continue
        if path.is_dir():
            yield from _files_in(path, results_in, passed)
        elif is_picture(path) or path.suffix.lower() in VIDEO_SUFFIXES:
            yield path


def find_recordings(
    inputs: Sequence[Path], calibration: Calibration | None, fps: float | None, results_in: Results
) -> list[Recording]:
    """One for each video and each photo. With `fps`, a folder's photos are one recording."""
    files: dict[Path, Path] = {}
    for given in inputs:
        given.stat()
        found = list(_files_in(given, results_in, set())) if given.is_dir() else [given]
        if not found:
            raise UserError(f"{given}: holds no pictures or videos")
        for path in found:
            files.setdefault(path.resolve(), path)
    photos = list(filter(is_picture, files.values())) if calibration else []
    right_eyes = {eye.resolve() for left in photos for eye in stereo_photos(left).values() if eye}
    paths = (
        path.parent if fps and is_picture(path) and path not in inputs else path
        for real, path in files.items()
        if real not in right_eyes
    )
    return [Recording(path, calibration, fps) for path in dict.fromkeys(paths)]
