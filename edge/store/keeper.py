"""Keeps the pictures behind a stand's measurements, within a cap of their own."""

import bisect
import math
import shutil
from contextlib import closing, suppress
from datetime import timedelta, tzinfo
from pathlib import Path

from edge.capture import dates
from edge.capture.frame import Frame
from edge.capture.pictures import as_jpeg_file
from edge.core.clock import HOUR_S
from edge.store.clips import CLIP_ERRORS, ClipRecorder
from edge.store.kept import CLIP, FOLDER, STILL, Kept, Notes, list_kept, side_by_side
from edge.store.picture_files import never_fatal, save
from edge.store.thinning import most_expendable
from edge.wheat.sway.wind import Wind

CLIP_EVERY_S = 4 * HOUR_S
MOST_WINDOWS_PENDING = 2  # one is held and one analysed, so an older one was given up
UNFINISHED = f".recording{CLIP}"
RESERVE_BYTES = 500e6  # of the disk, for the store and the system
# With less free, each picture hands this much back. That is more than the store grows by, and
# too little for a disk that something else has filled for a day to cost the season's pictures.
GIVE_WAY_BYTES = 4e6


class _Shelf:
    """The stills, or the clips: for each day their times, and their sizes."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone, self.bytes = zone, 0
        self._days: dict[float, list[float]] = {}  # by their noon
        self._files: dict[float, tuple[Kept, int]] = {}

    def add(self, kept: Kept) -> None:
        captured = kept.captured
        size = sum(path.stat().st_size for path in (kept.path, kept.notes_path) if path.exists())
        noon = dates.in_utc(captured.astimezone(self._zone).date(), self._zone).timestamp()
        bisect.insort(self._days.setdefault(noon, []), captured.timestamp())
        self._files[captured.timestamp()] = kept, size
        self.bytes += size

    def __contains__(self, kept: Kept) -> bool:
        return kept.captured.timestamp() in self._files

    def thin(self) -> None:
        noon, index = most_expendable(self._days)
        kept, size = self._files.pop(self._days[noon].pop(index))
        self.bytes -= size
        if not self._days[noon]:
            del self._days[noon]
        kept.path.unlink(missing_ok=True)
        kept.notes_path.unlink(missing_ok=True)
        with suppress(OSError):
            kept.path.parent.rmdir()


class PictureKeeper:
    """With a cap of 0 it keeps nothing new, and leaves what is there."""

    def __init__(self, directory: Path, most_bytes: float, zone: tzinfo | None, live: bool) -> None:
        self._folder, self._most_bytes, self._live = directory / FOLDER, most_bytes, live
        self._shelves = {STILL: _Shelf(zone), CLIP: _Shelf(zone)}
        self._clip: ClipRecorder | None = None
        self._clipped_at, self._windows_since_clip = -math.inf, 0
        with never_fatal("pictures"):
            for unfinished in self._folder.glob("*/.*.partial"):
                unfinished.unlink()
            for kept in list_kept(directory):
                self._shelves[kept.path.suffix].add(kept)
                if kept.path.suffix == CLIP:
                    self._clipped_at = kept.captured.timestamp()

    def gather(self, frame: Frame, first: Frame) -> None:
        """A frame of the window that began with `first`."""
        now = frame.captured.timestamp()
        is_due = self._most_bytes and abs(now - self._clipped_at) >= CLIP_EVERY_S
        if frame is first:
            self._windows_since_clip += 1
            with never_fatal("a clip", *CLIP_ERRORS):
                if self._windows_since_clip > MOST_WINDOWS_PENDING:
                    self.close()
                if is_due and not self._clip:
                    self._folder.mkdir(exist_ok=True)
                    self._windows_since_clip = 0
                    self._clip = ClipRecorder(self._folder / UNFINISHED, first, self._live)
        if (clip := self._clip) and clip.first is first:
            clip.add(frame)

    def keep(self, frame: Frame, wind: Wind | None = None) -> str | None:
        """The frame of a measurement, and its window's clip if one was made. Gives the name."""
        name = None
        if self._most_bytes:
            with never_fatal("a picture"):
                jpeg = as_jpeg_file(side_by_side(frame))
                name = self._shelve(frame, STILL, jpeg, None)
        if (clip := self._clip) and clip.first is frame:
            self._clipped_at = frame.captured.timestamp()
            with never_fatal("a clip", *CLIP_ERRORS), closing(self):
                clip.finish()
                self._shelve(frame, CLIP, clip.path, wind)
        return name

    def _shelve(self, frame: Frame, ending: str, content: bytes | Path, wind: Wind | None) -> str:
        shelf, time = self._shelves[ending], frame.captured
        while (kept := Kept.at(self._folder, time, ending)) in shelf:
            time += timedelta(milliseconds=1)  # an archive's photos may share their second
        notes = Notes.of(frame, wind).model_dump_json().encode()
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        self._make_room(size + len(notes), 1 if ending == STILL else 0.5)
        save(kept.notes_path, notes)
        if isinstance(content, bytes):
            save(kept.path, content)
        else:
            content.replace(kept.path)
        shelf.add(kept)
        return kept.name

    def _make_room(self, size: int, most_share: float) -> None:
        """Clips and stills give way in turn, whichever hold more."""
        shelves = self._shelves.values()
        held = sum(shelf.bytes for shelf in shelves)
        spare = shutil.disk_usage(self._folder.parent).free - RESERVE_BYTES
        room = min(self._most_bytes, held + max(spare, -GIVE_WAY_BYTES))
        if size > most_share * room:
            cause = "storage.pictures_mb" if room == self._most_bytes else "the disk"
            raise OSError(f"{cause} leaves no room for its {size / 1e6:.1f} MB")
        while sum(shelf.bytes for shelf in shelves) + size > room:
            max(shelves, key=lambda shelf: shelf.bytes).thin()

    def close(self) -> None:
        """Gives up the clip that is under way."""
        if clip := self._clip:
            try:
                clip.discard()
            finally:
                self._clip = None
