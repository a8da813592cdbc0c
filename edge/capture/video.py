"""Video files, with their true timestamps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from typing import SupportsFloat

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from edge.capture import dates
from edge.capture.frame import Frame
from edge.core.errors import UserError

MAX_FRAME_PIXELS = 40_000_000
MAX_PIXEL_ASPECT = 4  # the widest that H.264 lists is 32:11
NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS, a flag of formats such as raw H.264
# A file may declare a frame or two more than it shows, but not half a second more.
MAX_SHORTFALL_S = 0.5
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
ANY_TAGS: dict = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def _open(path: Path) -> av.container.InputContainer:
    try:
        # An absolute path, so that FFmpeg never takes a name with a colon for a protocol.
        container = av.open(str(path.absolute()), **ANY_TAGS)
    except av.FFmpegError as error:
        raise UserError(f"{path}: not a picture or a video, or damaged") from error
    streams = container.streams.video
    # FFmpeg will also draw a text file as a video.
    if not streams or not streams[0].codec_context or container.format.name == "tty":
        cause = "not a picture or a video"
    elif streams[0].codec_context.width * streams[0].codec_context.height > MAX_FRAME_PIXELS:
        cause = f"frames exceed the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
    else:
        return container
    container.close()
    raise UserError(f"{path}: {cause}")


def count_frames(path: Path) -> int | None:
    with _open(path) as container:
        return container.streams.video[0].frames or None


def _seconds(ticks: int | None, tick: SupportsFloat | None) -> float:
    return ticks * float(tick) if ticks and tick else 0.0


def _pictures(container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
    """Raises EOFError after the last one if the file is shorter than it says."""
    stream, reached_s = container.streams.video[0], 0.0
    # Matroska gives only the length of the whole, and its sound may outlast its pictures.
    declared_s = _seconds(stream.duration, stream.time_base)
    for packet in container.demux(*([stream] if declared_s else [])):
        ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
        reached_s = max(reached_s, _seconds(ticks, packet.time_base))
        if packet.stream_index == stream.index:
            yield from stream.decode(packet)
    declared_s = declared_s or _seconds(container.duration, Fraction(1, av.time_base))
    if reached_s < declared_s - MAX_SHORTFALL_S:
        raise EOFError


def read_video(path: Path) -> Iterator[Frame]:
    """Every readable frame, upright and with square pixels. Damage is raised only after them."""
    with _open(path) as container:
        stream = container.streams.video[0]
        # A bare stream has no timestamps. Unless it states a rate, FFmpeg makes one up.
        is_bare = bool(container.format.flags & NO_TIMESTAMPS)
        rate = stream.codec_context.framerate if is_bare else stream.guessed_rate
        period, converter = 1 / float(rate or 30), VideoReformatter()
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if not 1 / MAX_PIXEL_ASPECT <= pixel_aspect <= MAX_PIXEL_ASPECT:
            raise UserError(f"{path}: says its pixels are {pixel_aspect:g} times as wide as high")
        count, time_s, taken = 0, -np.inf, dates.of_video(path, container.metadata)
        try:
            for picture in _pictures(container):
                # AVI stores no presentation times, so reordered frames come with jumbled ones.
                jumbled = container.format.name == "avi" and stream.codec_context.has_b_frames
                stamp = None if jumbled or is_bare else picture.time
                stamp = count * period if stamp is None else stamp
                # Time must rise, and some recorders repeat a stamp.
                before_s, time_s = time_s, max(stamp, time_s + period / 10)
                if count and isinstance(taken, datetime):
                    taken += timedelta(seconds=time_s - before_s)
                width = max(round(picture.width * pixel_aspect), 1)
                stored = converter.reformat(picture, width, picture.height, "bgr24").to_ndarray()
                image = np.ascontiguousarray(np.rot90(stored, round(picture.rotation / 90)))
                guessed = is_bare and not rate
                yield Frame(str(path), image, time_s=time_s, taken=taken, time_is_guessed=guessed)
                count += 1
        except av.FFmpegError as error:
            raise UserError(f"{path}: damaged after frame {count}") from error
        except EOFError:
            raise UserError(f"{path}: cut short after frame {count}") from None
