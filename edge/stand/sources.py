"""Where the daemon's frames come from."""

import logging
import time
from dataclasses import replace
from datetime import datetime, timezone, tzinfo
from functools import partial
from pathlib import Path
from typing import Protocol

from calibration.formats import load_calibration
from edge.capture import dates, uvc, zed
from edge.capture.frame import Frame
from edge.capture.live import LiveCamera
from edge.capture.recordings import Recording
from edge.core.choices import Crop
from edge.core.config import EYE_SIZES, Config
from edge.core.errors import UserError, describe

log = logging.getLogger(__name__)

LOOPED_PHOTO_S = 2.0


class Source(Protocol):
    fault: str | None
    dropped: int
    finished: bool

    def read(self, timeout_s: float) -> Frame | None: ...

    def rest(self) -> None:
        """Save power until the next read."""

    def reset(self) -> None:
        """The frames are corrupt: do whatever might mend that."""


class Playback:
    """A recording: once and at full speed, or looped at its own pace in place of a camera."""

    dropped = 0

    def __init__(self, recording: Recording, loop: bool, zone: tzinfo | None = None) -> None:
        self._recording, self._loop, self._zone = recording, loop, zone
        self.fault: str | None = None
        self.finished = False
        self._due = 0.0
        self._rewind()

    def _rewind(self) -> None:
        self._frames = self._recording.frames(self._report)
        self._previous: Frame | None = None

    def _report(self, error: Exception) -> None:
        self.fault = describe(error)
        log.error("%s", self.fault)

    def read(self, timeout_s: float) -> Frame | None:
        time.sleep(min(max(self._due - time.monotonic(), 0), timeout_s))
        if time.monotonic() < self._due:
            return None
        frame = next(self._frames, None)
        if frame is None:
            self.finished = not (self._loop and self._previous)
            self._rewind()
            return None
        if self._loop:
            now_s, before_s = frame.time_s, (self._previous or frame).time_s
            step_s = LOOPED_PHOTO_S if now_s is None or before_s is None else now_s - before_s
            self._due = max(self._due + step_s, time.monotonic() - 0.1)
        self._previous = frame
        if frame.taken and not self._loop:
            return replace(frame, captured=dates.in_utc(frame.taken, self._zone))
        return replace(frame, captured=datetime.now(timezone.utc))

    def rest(self) -> None:
        """A file draws no power."""

    def reset(self) -> None:
        """Nothing mends a recording."""


def open_source(config: Config) -> Source:
    camera = config.camera
    calibration = load_calibration(camera.calibration) if camera.calibration else None
    if camera.source == "zed":
        read = partial(
            zed.read_live,
            config.resolution,
            config.live_fps,
            camera.serial,
            camera.max_exposure_percent,
            camera.reverse_gravity,
        )
        return LiveCamera(read, partial(zed.reboot, camera.serial))
    if camera.is_live:
        size = EYE_SIZES[config.resolution]
        if calibration:
            calibration.rig(size)  # a misfit is a fault of the configuration, not of the camera
        return LiveCamera(
            partial(uvc.read_device, camera.source, size, config.live_fps, calibration)
        )
    recording = Recording(Path(camera.source), calibration, camera.fps)
    if config.crop is Crop.wheat and recording.holds_photos and not camera.fps:
        raise UserError(f"{camera.source}: photos show sway only as a sequence; set camera.fps")
    recording.frame_count()  # refuses a file that is no recording, before anything starts
    return Playback(recording, camera.loop, config.timezone)
