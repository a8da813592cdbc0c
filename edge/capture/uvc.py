"""A ZED as a plain USB video device, with no SDK: both eyes side by side, unrectified."""

import time
from collections.abc import Generator

import cv2
import numpy as np

from calibration.files import Calibration
from edge.capture.arrival import ArrivalClock
from edge.capture.frame import Frame
from edge.core.errors import UserError


def read_device(
    device: str, eye_size: tuple[int, int], fps: int, calibration: Calibration | None
) -> Generator[Frame, None, None]:
    width, height = eye_size
    capture, clock = cv2.VideoCapture(device, cv2.CAP_V4L2), ArrivalClock()
    try:
        if not capture.isOpened():
            raise UserError(f"{device}: cannot be opened")
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"YUYV"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, 2 * width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        capture.set(cv2.CAP_PROP_FPS, fps)
        while True:
            delivered, image = capture.read()
            if not delivered:
                raise UserError(f"{device}: stopped giving frames")
            if image.shape[:2] != (height, 2 * width):
                size = f"{image.shape[1]}x{image.shape[0]}"
                raise UserError(f"{device}: gives {size}, not a ZED's {2 * width}x{height}")
            left, right = (eye.copy() for eye in np.hsplit(image, 2))  # whole rows travel faster
            # The kernel stamps each buffer by the monotonic clock.
            arrived_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s, captured = clock.stamp(time.monotonic() - arrived_s)
            frame = Frame(device, left, right, time_s=time_s, captured=captured)
            yield frame.as_stereo(calibration) if calibration else frame
    finally:
        capture.release()
