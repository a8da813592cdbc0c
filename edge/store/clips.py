"""Writes a window's frames as a video while they are being measured."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import av

from edge.capture.frame import Frame
from edge.formats.video_writer import VideoWriter
from edge.store.kept import side_by_side

PRESET = "ultrafast"  # an Orin Nano has no hardware encoder
QUANTISER = "22"  # any coarser, and the blocks of this preset are taken for ears
MOST_WAITING = 15  # frames
NOMINAL_FPS = 30  # the frames carry their own times
CLIP_ERRORS = (av.FFmpegError, TimeoutError)


class ClipRecorder:
    def __init__(self, path: Path, first: Frame, live: bool) -> None:
        """A live camera never waits for the encoder: the clip is given up instead."""
        self.path, self.first, self._live = path, first, live
        self._writer = VideoWriter(path, NOMINAL_FPS, preset=PRESET, qp=QUANTISER)
        self._open = ExitStack()
        self._open.callback(self._writer.close)
        self._thread, self._room = ThreadPoolExecutor(1, "clip"), threading.Semaphore(MOST_WAITING)
        self._error: Exception | None = None

    def add(self, frame: Frame) -> None:
        if self._error:
            return
        if self._room.acquire(blocking=not self._live):
            self._thread.submit(self._encode, frame)
        else:
            self._error = TimeoutError("its encoder fell behind the camera")

    def _encode(self, frame: Frame) -> None:
        try:
            self._writer.add((frame.time_s or 0) - (self.first.time_s or 0), side_by_side(frame))
        except Exception as error:  # raised by finish()
            self._error = error
        finally:
            self._room.release()

    def finish(self) -> None:
        self._thread.shutdown()
        self._open.close()
        if self._error:
            raise self._error

    def discard(self) -> None:
        with suppress(OSError, *CLIP_ERRORS):
            self.finish()
        self.path.unlink(missing_ok=True)
