"""Writes pictures as an H.264 video that browsers and phones play."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

TICK = Fraction(1, 90000)


class VideoWriter:
    def __init__(self, path: Path, fps: float, **x264_options: str) -> None:
        # A fixed quantiser needs no look-ahead, which is a third of this preset's time.
        options = x264_options or {"preset": "ultrafast", "qp": "27"}
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream("libx264", max(round(fps), 1), options)

    def add(self, time_s: float, image: np.ndarray) -> None:
        codec = self._stream.codec_context
        if not codec.is_open:
            # The colour planes are half-size, so the sides must be even.
            codec.height, codec.width = (max(side // 2 * 2, 2) for side in image.shape[:2])
            codec.pix_fmt, codec.time_base = "yuv420p", TICK
        # OpenCV converts the colours several times faster than FFmpeg.
        planes = cv2.cvtColor(
            cv2.resize(image, (codec.width, codec.height)), cv2.COLOR_BGR2YUV_I420
        )
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")  # type: ignore[arg-type]
        picture.pts, picture.time_base = round(time_s / TICK), TICK
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
