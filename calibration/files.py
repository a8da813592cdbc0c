"""What all calibration formats share: reading the text, and refusing rigs that cannot be right."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from calibration.errors import CalibrationError
from calibration.rig import Lens, StereoRig

MAX_FILE_BYTES = 100_000
BASELINE_RANGE_MM = (20.0, 400.0)
MAX_CENTRE_SHIFT = 0.12  # of the picture's side

Size = tuple[int, int]


class Calibration(Protocol):
    def rig(self, size: Size) -> StereoRig:
        """The rig for eyes of this width and height."""


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CalibrationError(f"{path}: too large for a calibration file")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CalibrationError(f"{path}: not UTF-8 text") from error


def check_baseline(path: Path, translation_mm: np.ndarray) -> None:
    baseline = float(np.linalg.norm(translation_mm))
    if baseline == 0:
        raise CalibrationError(f"{path}: not a stereo pair, since its baseline is 0")
    if not BASELINE_RANGE_MM[0] <= baseline <= BASELINE_RANGE_MM[1]:
        low, high = BASELINE_RANGE_MM
        raise CalibrationError(
            f"{path}: a baseline of {baseline:g} mm is outside {low:g} to {high:g} mm; "
            "check its unit"
        )
    if translation_mm[0] > -0.9 * baseline:
        raise CalibrationError(
            f"{path}: the second camera is not to the right of the first; are the eyes swapped?"
        )


def check_lens(path: Path, lens: Lens, size: Size) -> Lens:
    shift = np.abs(lens.matrix[:2, 2] / size - 0.5).max()
    if not (lens.matrix.diagonal().min() > 0 and shift <= MAX_CENTRE_SHIFT):
        raise CalibrationError(f"{path}: its lens does not describe eyes of {size[0]}x{size[1]}")
    return lens


@dataclass
class SingleCalibration:
    """A calibration made at one picture size, which the file may not state."""

    path: Path
    size: Size | None
    left: Lens
    right: Lens
    rotation: np.ndarray
    translation_mm: np.ndarray
    projections: tuple[np.ndarray, np.ndarray] | None = None  # see StereoRig
    _rig: StereoRig | None = None

    def __post_init__(self) -> None:
        check_baseline(self.path, self.translation_mm)
        if not np.allclose(self.rotation @ self.rotation.T, np.eye(3), atol=1e-3):
            raise CalibrationError(f"{self.path}: its rotation matrix is not a rotation")
        for lens in (self.left, self.right):
            if (
                len(lens.distortion) not in (4, 5, 8, 12, 14)
                or not np.isfinite(lens.distortion).all()
            ):
                raise CalibrationError(
                    f"{self.path}: expected 4, 5, 8, 12 or 14 distortion coefficients"
                )

    def rig(self, size: Size) -> StereoRig:
        if self.size and self.size != size:
            raise CalibrationError(
                f"{self.path}: fits eyes of {self.size[0]}x{self.size[1]}, not {size[0]}x{size[1]}"
            )
        if self._rig is None or self._rig.size != size:
            lenses = check_lens(self.path, self.left, size), check_lens(self.path, self.right, size)
            self._rig = StereoRig(
                size, *lenses, self.rotation, self.translation_mm, self.projections
            )
        return self._rig
