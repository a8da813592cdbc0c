"""Notices that the stand was knocked, or that its eyes have drifted apart."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.capture.frame import Frame
from edge.core.alerts import CONFIRMATIONS, Alert, newly_true
from edge.core.images import rescale

VIEW_PX, LAYOUT_PX = 320, 48  # across; the smaller size blurs away most of the sway
MOVED_SHARE = 0.015  # of the picture's width
MIN_LIKENESS = 0.15  # of detail; below it, phase correlation has found no shift
MIN_LAYOUT_LIKENESS = 0.15  # unrelated fields reach 0.1, and a gale leaves 0.2
TILTED_DEG = 2.0

MOVED = Alert("stand_moved", "The camera has moved; check its aim and the plots' polygons")
CHANGED = Alert("stand_moved", "The view is wholly different; check the camera's aim and the crop")


@dataclass(frozen=True)
class _View:
    detail: np.ndarray
    layout: np.ndarray  # of unit length
    up: np.ndarray | None

    @staticmethod
    def of(frame: Frame) -> "_View":
        small = rescale(frame.left, VIEW_PX / frame.size[0])
        detail = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
        coarse = rescale(detail, LAYOUT_PX / VIEW_PX)
        # Any two views of a field share their broad shading and their horizon.
        layout = coarse - cv2.GaussianBlur(coarse, (0, 0), 4)
        layout -= layout.mean(1, keepdims=True)
        return _View(detail, layout / (np.linalg.norm(layout) + 1e-6), frame.up)

    def move_to(self, other: "_View") -> np.ndarray | None:
        """The picture's shift and gravity's, in units of what counts as a move.

        It is None if the views have nothing in common.
        """
        if self.detail.shape != other.detail.shape:
            return None
        move = np.zeros(5)
        if self.up is not None and other.up is not None:
            move[2:] = np.degrees(other.up - self.up) / TILTED_DEG
        if min(self.detail.shape) < 2:
            return move
        taper = cv2.createHanningWindow(self.detail.shape[::-1], cv2.CV_32F)
        shift, likeness = cv2.phaseCorrelate(self.detail.copy(), other.detail.copy(), taper)
        if likeness > MIN_LIKENESS:
            move[:2] = np.array(shift) / (MOVED_SHARE * VIEW_PX)
        elif np.vdot(self.layout, other.layout) < MIN_LAYOUT_LIKENESS and not _is_move(move):
            return None
        return move


def _is_move(move: np.ndarray | None) -> bool:
    return move is None or bool(np.linalg.norm(move) > 1)


class StandWatch:
    def __init__(self) -> None:
        self._reference: _View | None = None
        self._since_move: list[tuple[_View, np.ndarray | None]] = []
        self._misfits = 0
        self._raised: list[str] = []

    def observe(self, frame: Frame) -> list[Alert]:
        """Give it one frame of each measurement."""
        alerts = self._lasting_move(_View.of(frame))
        if frame.fit:
            self._misfits = self._misfits + 1 if frame.fit.misfit else 0
            if newly_true(self._raised, "calibration_drift", self._misfits >= CONFIRMATIONS):
                text = (
                    f"Millimetres are withheld: {frame.fit.misfit}, with the eyes "
                    f"{frame.fit.row_offset_px:.1f} px out of line; calibrate the camera again"
                )
                alerts.append(Alert("calibration_drift", text))
        return alerts

    def _lasting_move(self, view: _View) -> list[Alert]:
        move = (self._reference or view).move_to(view)
        if _is_move(move):
            earlier = self._since_move if self._repeats(view, move) else []
            self._since_move = [*earlier, (view, move)]
            if len(self._since_move) < CONFIRMATIONS:
                return []
        # Following the view lets the crop grow and the light change.
        self._reference, self._since_move = view, []
        return [CHANGED if move is None else MOVED] if _is_move(move) else []

    def _repeats(self, view: _View, move: np.ndarray | None) -> bool:
        """Wind shifts a view of leaves too, but not the same way every time."""
        if not self._since_move:
            return False
        first_view, first_move = self._since_move[0]
        if move is None or first_move is None:
            return not _is_move(first_view.move_to(view))
        return bool(np.linalg.norm(move - first_move) < np.linalg.norm(move) / 3)
