"""Writes pictures as an H.264 video that browsers and phones play."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

TICK = Fraction(1, 90000)


def write_video(
    path: Path,
    frames: Iterable[tuple[float, np.ndarray]],
    fps: float,
    quality: int = 23,
    preset: str = "superfast",
) -> None:
    """`frames` gives each picture's time in seconds, and the picture."""
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream(
            "libx264", max(round(fps), 1), {"crf": str(quality), "preset": preset}
        )
        for index, (time_s, image) in enumerate(frames):
            if index == 0:
                # The colour planes are half-size, so the sides must be even.
                stream.height, stream.width = (max(side // 2 * 2, 2) for side in image.shape[:2])
                stream.pix_fmt, stream.codec_context.time_base = "yuv420p", TICK
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")  # type: ignore[arg-type]
            picture.pts, picture.time_base = round(time_s / TICK), TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
