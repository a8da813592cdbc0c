"""The one frame type that every source gives."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

import numpy as np

from calibration import drift
from calibration.errors import CalibrationError
from calibration.files import Calibration
from calibration.rig import StereoRig
from edge.core.errors import UserError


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
