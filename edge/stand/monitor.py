"""What the daemon needs from each crop."""

from typing import Protocol

import numpy as np

from edge.capture.frame import Frame
from edge.outputs.page.scene import Scene

MAX_GAP_S = 2.0  # between frames of one measurement
# Run at the start, to prove that this user can really run the network.
BLANK = Frame("blank", np.zeros((128, 128, 3), np.uint8))


class Monitor(Protocol):
    backend: str
    scene: Scene | None  # the newest; other threads may read it
    doubt: float  # the network's, from 0 to 1, in the last measurement

    def feed(self, frame: Frame) -> bool:
        """True when this frame completes a measurement."""

    def preview(self, frame: Frame) -> None:
        """Update the scene, and record nothing."""

    def finish(self) -> None:
        """Report what has been gathered, if it is enough: no more frames follow from the last."""

    def close(self) -> None: ...


def follows(frame: Frame, last: Frame) -> bool:
    gap_s = (frame.time_s or 0) - (last.time_s or 0)
    return 0 < gap_s <= MAX_GAP_S and frame.left.shape == last.left.shape
