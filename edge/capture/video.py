"""Video files, with their true timestamps."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from edge.capture.frame import Frame
from edge.errors import UserError

MAX_FRAME_PIXELS = 40_000_000
# A file may declare a frame or two more than it shows, but not half a second more.
MAX_SHORTFALL_S = 0.5


def _open(path: Path) -> av.container.InputContainer:
    try:
        # An absolute path, so that FFmpeg never takes a name with a colon for a protocol.
        container = av.open(str(path.absolute()), metadata_errors="replace")
    except av.FFmpegError as error:
        raise UserError(f"{path}: not a picture or a video, or damaged") from error
    streams = container.streams.video
    # FFmpeg will also draw a text file as a video.
    if not streams or container.format.name == "tty":
        cause = "not a picture or a video"
    elif streams[0].width * streams[0].height > MAX_FRAME_PIXELS:
        cause = f"frames exceed the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
    else:
        return container
    container.close()
    raise UserError(f"{path}: {cause}")


def count_frames(path: Path) -> int | None:
    with _open(path) as container:
        return container.streams.video[0].frames or None


def read_video(path: Path) -> Iterator[Frame]:
    """Every readable frame, upright. Damage is raised only after the frames before it."""
    with _open(path) as container:
        stream = container.streams.video[0]
        period = 1 / float(stream.guessed_rate or 30)
        count, time_s = 0, -np.inf
        try:
            for picture in container.decode(stream):
                stamp = count * period if picture.time is None else picture.time
                # AVI stores no presentation times, so reordered frames come with jumbled ones.
                stamp = (
                    count * period
                    if container.format.name == "avi" and stream.codec_context.has_b_frames
                    else stamp
                )
                # Time must rise, and some recorders repeat a stamp.
                time_s = max(stamp, time_s + period / 10)
                image = np.rot90(picture.to_ndarray(format="bgr24"), round(picture.rotation / 90))
                yield Frame(str(path), np.ascontiguousarray(image), time_s=time_s)
                count += 1
        except av.FFmpegError as error:
            raise UserError(f"{path}: damaged after frame {count}") from error
        declared_s = (
            float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0
        )
        if not count or time_s + period < declared_s - MAX_SHORTFALL_S:
            raise UserError(f"{path}: cut short after frame {count}")
