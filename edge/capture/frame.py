"""The one frame type that every source gives."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone

import cv2
import numpy as np

from calibration.errors import CalibrationError
from calibration.files import Calibration
from calibration.fit import SWAPPED, Fit, are_twins, check_fit
from calibration.rig import QUARTER_TURN, StereoRig
from edge.core.errors import UserError
from edge.core.site import Plot
from edge.core.traits import Missing, Values

NO_CALIBRATION = Missing("no stereo calibration")
MIN_SIDE_BY_SIDE_ASPECT = 1.95  # two square eyes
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
    fit: Fit | None = None  # of its calibration, when that was last tested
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

    def unless_blind(self, plot: Plot | None, values: Values) -> Values:
        """A plot's values, or in place of each the reason why the plot cannot be seen."""
        blind = self.blind_to(plot)
        return dict.fromkeys(values, blind) if blind else values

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

    def with_fit(self) -> "Frame":
        """With its calibration tested against it. Swapped eyes are refused."""
        fit = check_fit(self.rig, self.eyes(), may_be_edited=True) if self.rig else None
        if fit and fit.misfit == SWAPPED:
            raise UserError(f"{self.source}: {SWAPPED}")
        return replace(self, fit=fit)

    def is_side_by_side(self) -> bool:
        width, height = self.size
        is_wide = width >= MIN_SIDE_BY_SIDE_ASPECT * height and width % 2 == 0
        return self.right is None and is_wide and are_twins(self.eyes())

    def split(self) -> "Frame":
        left, right = self.eyes()
        return replace(self, left=left, right=right)

    def as_stereo(self, calibration: Calibration) -> "Frame":
        left, right = self.eyes()
        try:
            rig = calibration.rig((left.shape[1], left.shape[0]))
        except CalibrationError as error:
            hint = " (half of the picture: both eyes must be side by side)" * (self.right is None)
            raise UserError(f"{self.source}: {error}{hint}") from error
        return replace(self, left=left, right=right, rig=rig)
