"""Notices that the stand was knocked, or that its eyes have drifted apart."""

import cv2
import numpy as np

from calibration import drift
from edge.capture.frame import Frame
from edge.core.alerts import Alert, newly_true
from edge.core.images import rescale

CONFIRMATIONS = 3  # measurements in a row
VIEW_PX = 320
MOVED_SHARE = 0.015  # of the picture's width
MIN_LIKENESS = 0.15
TILTED_DEG = 2.0
DRIFTED_PX = 3.0  # the factory's values alone leave about 1.3 px


class StandWatch:
    def __init__(self) -> None:
        self._reference: tuple[np.ndarray, np.ndarray | None] | None = None
        self._moves: list[np.ndarray] = []
        self._offsets: list[float] = []
        self._raised: list[str] = []
        self.row_offset_px: float | None = None

    def observe(self, frame: Frame) -> list[Alert]:
        """Give it one frame of each measurement."""
        alerts = []
        if self._has_moved(frame):
            alerts.append(
                Alert("stand_moved", "The camera has moved; check its aim and the plots' polygons")
            )
        if newly_true(self._raised, "calibration_drift", self._has_drifted(frame)):
            text = f"The eyes are {self.row_offset_px} px out of line; calibrate the camera again"
            alerts.append(Alert("calibration_drift", text))
        return alerts

    def _has_moved(self, frame: Frame) -> bool:
        view = cv2.cvtColor(
            rescale(frame.left, VIEW_PX / frame.left.shape[1]), cv2.COLOR_BGR2GRAY
        ).astype(np.float32)
        move = self._move(view, frame.up)
        # Wind shifts a view of leaves too, but not the same way every time.
        repeated = (
            not self._moves or np.linalg.norm(move - self._moves[0]) < np.linalg.norm(move) / 3
        )
        self._moves = [*self._moves, move] if np.linalg.norm(move) > 1 and repeated else []
        moved = len(self._moves) >= CONFIRMATIONS
        if moved or not self._moves:
            # Following the view lets the crop grow and the light change.
            self._reference, self._moves = (view, frame.up), []
        return moved

    def _move(self, view: np.ndarray, up: np.ndarray | None) -> np.ndarray:
        """The picture's shift and gravity's, each in units of what counts as a move."""
        move = np.zeros(5)
        if self._reference and self._reference[0].shape == view.shape:
            old_view, old_up = self._reference
            taper = cv2.createHanningWindow(view.shape[::-1], cv2.CV_32F)
            shift, likeness = cv2.phaseCorrelate(old_view.copy(), view.copy(), taper)
            if likeness > MIN_LIKENESS:
                move[:2] = np.array(shift) / (MOVED_SHARE * VIEW_PX)
            if up is not None and old_up is not None:
                move[2:] = np.degrees(up - old_up) / TILTED_DEG
        return move

    def _has_drifted(self, frame: Frame) -> bool | None:
        if frame.rig is None or frame.right is None:
            return None
        offset = drift.typical_row_offset_px(frame.rig.rectified, (frame.left, frame.right))
        if offset is None:
            return None
        self.row_offset_px = round(offset, 2)
        self._offsets = [*self._offsets, offset][-CONFIRMATIONS:]
        if len(self._offsets) == CONFIRMATIONS and min(self._offsets) > DRIFTED_PX:
            return True
        return False if max(self._offsets) < DRIFTED_PX / 1.5 else None
