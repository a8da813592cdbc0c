"""A live camera in a separate process.

SDK calls can hang while holding the interpreter's lock, crash, or destroy the CUDA context.
In another process they can do none of that to the daemon, and killing it always works.
"""

import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from socket import SHUT_RDWR, socket, socketpair

from edge.capture import channel, usb
from edge.capture.frame import Frame
from edge.core.errors import EXPECTED_ERRORS, describe

log = logging.getLogger(__name__)

OPENING_S, STALL_S = 30.0, 5.0
CLOSING_S = 5.0  # a third of what systemd allows the daemon to stop in
SETTLING_S = 1.5  # for automatic exposure and white balance
FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 60.0
FAILURES_BEFORE_REBOOT, REBOOT_EVERY_S = 3, 600.0
HEALTHY_S = 10.0
POLL_S = 0.1

Opener = Callable[[], Generator[Frame, None, None]]


def _capture(pipe: socket, open_camera: Opener, reboot: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(ConnectionError):  # the daemon has hung up, or is gone
        try:
            if reboot:
                reboot()
            with closing(open_camera()) as frames:
                for frame in frames:
                    channel.send(pipe, frame)
        except EXPECTED_ERRORS as error:
            channel.send(pipe, describe(error))


class LiveCamera:
    """Keeps the newest frame, and reopens the camera for as long as it is wanted."""

    finished = False

    def __init__(self, open_camera: Opener, reboot: Callable[[], None] | None = None) -> None:
        self._open_camera, self._reboot = open_camera, reboot
        self.fault: str | None = None
        self.dropped = 0
        self._newest: Frame | None = None
        self._arrival = threading.Condition()
        self._halt, self._distrusted = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._failures, self._rebooted_at = 0, -REBOOT_EVERY_S

    def read(self, timeout_s: float) -> Frame | None:
        if self._thread is None:
            self._halt.clear()
            self._thread = threading.Thread(target=self._supervise, name="camera", daemon=True)
            self._thread.start()
        with self._arrival:
            self._arrival.wait_for(lambda: self._newest is not None, timeout_s)
            frame, self._newest = self._newest, None
        return frame

    def reset(self) -> None:
        """Frames arrive but are wrong: treat that as a failure bad enough for a reboot."""
        self._distrusted.set()

    def rest(self) -> None:
        """Close the camera until the next read."""
        if self._thread:
            self._halt.set()
            self._thread.join()
        self._thread = self._newest = None

    def _supervise(self) -> None:
        while not self._halt.is_set():
            due = time.monotonic() - self._rebooted_at >= REBOOT_EVERY_S
            reboot = self._reboot if due and self._failures >= FAILURES_BEFORE_REBOOT else None
            if reboot:
                self._rebooted_at = time.monotonic()
            if cause := self._run(reboot):
                self._failures += 1
                self.fault = f"{cause} ({usb.describe_zed()})"
                log.warning("camera failure %d: %s", self._failures, self.fault)
                self._halt.wait(
                    min(FIRST_RETRY_S * 2 ** min(self._failures - 1, 10), LONGEST_RETRY_S)
                )

    def _run(self, reboot: Callable[[], None] | None) -> str | None:
        """One capture process, from start to end. Gives the cause, unless it was asked to stop."""
        context = multiprocessing.get_context("spawn")
        pipe, far_end = socketpair()
        process = context.Process(
            target=_capture, args=(far_end, self._open_camera, reboot), daemon=True
        )
        process.start()
        far_end.close()
        self._distrusted.clear()
        # Reading blocks if the process freezes in mid-frame, so only this thread keeps the time.
        reader, closing_s = _Reader(pipe, self._offer), CLOSING_S
        try:
            while not self._halt.wait(POLL_S):
                if reader.flowing_s > HEALTHY_S:
                    self._failures = 0
                if self._distrusted.is_set():
                    self._failures = max(self._failures, FAILURES_BEFORE_REBOOT - 1)
                    return "its pictures are corrupt"
                if not reader.is_alive():
                    return reader.cause
                if time.monotonic() > reader.deadline:
                    closing_s = 0
                    return "it stopped giving frames"
            return None
        finally:
            # Its next send fails, on which it closes the camera. Only a hung one is killed.
            with suppress(OSError):  # the reader has closed it already
                pipe.shutdown(SHUT_RDWR)
            process.join(closing_s)
            process.kill()
            process.join(0.5)
            reader.join(0.5)

    def _offer(self, frame: Frame) -> None:
        with self._arrival:
            self.dropped += self._newest is not None
            self._newest, self.fault = frame, None
            self._arrival.notify()


class _Reader(threading.Thread):
    def __init__(self, pipe: socket, offer: Callable[[Frame], None]) -> None:
        super().__init__(name="frames", daemon=True)
        self._pipe, self._offer = pipe, offer
        self.cause = "its process ended"
        self.deadline, self.flowing_s = time.monotonic() + OPENING_S, 0.0
        self.start()

    def run(self) -> None:
        first: float | None = None
        with self._pipe, suppress(EOFError, OSError):
            while isinstance(received := channel.receive(self._pipe), Frame):
                now = time.monotonic()
                first = first or now
                self.deadline, self.flowing_s = now + STALL_S, now - first
                if self.flowing_s >= SETTLING_S:
                    self._offer(received)
            self.cause = str(received)
