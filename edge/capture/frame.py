"""The one frame type that every source gives."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone

import cv2
import numpy as np

from calibration import drift
from calibration.errors import CalibrationError
from calibration.files import Calibration
from calibration.rig import QUARTER_TURN, StereoRig
from edge.core.errors import UserError
from edge.core.site import Plot
from edge.core.traits import Missing

NO_CALIBRATION = Missing("no stereo calibration")
ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Frame:
    source: str
    left: np.ndarray  # BGR bytes; the whole picture when there is one eye
    right: np.ndarray | None = None
    rig: StereoRig | None = None
    time_s: float | None = None  # from a recording's start, or on a steady clock; None for a photo
    up: np.ndarray | None = None  # unit vector against gravity, in the left camera's frame
    captured: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    number: int = 0  # in its recording, from 1
    no_depth: Missing = NO_CALIBRATION  # why there are no millimetres, when there is no rig
    quarter_turns: int = 0  # clockwise, since the camera took it
    time_is_guessed: bool = False  # its recording states no frame rate
    taken: date | datetime | None = None  # as a file says; `captured` is then when it was read

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.left.shape[1], self.left.shape[0]

    def eyes(self) -> tuple[np.ndarray, np.ndarray]:
        """Left and right, split in two if they are still side by side."""
        left, right = self.left, self.right
        if right is None:
            half = left.shape[1] // 2
            left, right = left[:, :half], left[:, half:]
        if left.shape != right.shape:
            raise UserError(f"{self.source}: the left and right eyes differ in size")
        return left, right

    def blind_to(self, plot: Plot | None) -> Missing | None:
        """Why nothing can be counted in this plot, if that is so."""
        if plot and not plot.is_in_view(self.size):
            return Missing("the plot lies outside the picture")
        return self.no_depth if plot and plot.distance_mm and not self.rig else None

    def turned_to(self, quarter_turns: int) -> "Frame":
        """As a camera that was mounted upright would have taken it."""
        quarters = (quarter_turns - self.quarter_turns) % 4
        if not quarters:
            return self
        left = cv2.rotate(self.left, ROTATIONS[quarters])
        right = None if self.right is None else cv2.rotate(self.right, ROTATIONS[quarters])
        rig = self.rig and self.rig.turned(quarters)
        # Upside down, the camera's right eye is the one on the left.
        if right is not None and 2 in (quarter_turns, self.quarter_turns):
            left, right, rig = right, left, rig and rig.swapped()
        up = None if self.up is None else np.linalg.matrix_power(QUARTER_TURN, quarters) @ self.up
        return replace(self, left=left, right=right, rig=rig, up=up, quarter_turns=quarter_turns)

    def refuse_swapped_eyes(self) -> None:
        if self.rig and drift.eyes_are_swapped(self.rig.rectified, self.eyes()):
            raise UserError(f"{self.source}: the left and right eyes are swapped")

    def as_stereo(self, calibration: Calibration) -> "Frame":
        left, right = self.eyes()
        try:
            rig = calibration.rig((left.shape[1], left.shape[0]))
        except CalibrationError as error:
            hint = (
                " (half of the picture: both eyes must be side by side)"
                if self.right is None
                else ""
            )
            raise UserError(f"{self.source}: {error}{hint}") from error
        return replace(self, left=left, right=right, rig=rig)
