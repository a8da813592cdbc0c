"""A pair of ROS camera_info files, as its calibrator saves them or as ROS 1 and 2 echo them."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import yaml

from calibration.errors import CalibrationError
from calibration.files import SingleCalibration, Size, read_text
from calibration.rig import Lens

# Each matrix's name in a calibrator's file, and in a message. ROS 1 echoes the latter in capitals.
MATRICES = {
    "camera_matrix": "k",
    "distortion_coefficients": "d",
    "rectification_matrix": "r",
    "projection_matrix": "p",
}
EYE_WORDS = (("left", "right"), ("Left", "Right"), ("LEFT", "RIGHT"))


@dataclass(frozen=True)
class _CameraInfo:
    size: Size
    lens: Lens
    rectification: np.ndarray
    projection: np.ndarray
    offset_mm: float  # along x, after rectification


def is_camera_info(text: str) -> bool:
    return bool(re.search(r"^\s*(projection_matrix|distortion_model|binning_x)\s*:", text, re.M))


def _read(path: Path) -> _CameraInfo:
    try:
        # Files written through OpenCV carry a directive and tags that are not standard YAML.
        text = read_text(path).removeprefix("%YAML:1.0")
        # An echo repeats its message, and the last may be cut short.
        first: dict = next(filter(None, yaml.load_all(text, yaml.BaseLoader)), {})
        info = {name.lower(): value for name, value in first.items()}
        model = info.get("distortion_model") or "plumb_bob"
        if model not in ("plumb_bob", "rational_polynomial"):
            raise CalibrationError(f"{path}: the distortion model {model} is not supported")
        is_message = "k" in info
        matrix, distortion, rectification, projection = (
            np.array(
                [float(value) for value in (info[short] if is_message else info[name]["data"])]
            )
            for name, short in MATRICES.items()
        )
        prefix = "" if is_message else "image_"
        size = int(info[f"{prefix}width"]), int(info[f"{prefix}height"])
        if not matrix.any():
            raise CalibrationError(f"{path}: is of a camera that has not been calibrated")
        lens = Lens(matrix.reshape(3, 3), distortion if distortion.size else np.zeros(5))
        # ROS defines the projection's fourth value as -fx times the baseline in metres.
        offset_mm = 1000 * float(projection[3]) / float(projection[0])
        return _CameraInfo(
            size, lens, rectification.reshape(3, 3), projection.reshape(3, 4), offset_mm
        )
    except KeyError as error:
        raise CalibrationError(f"{path}: has no {error.args[0]}") from error
    except (
        yaml.YAMLError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ZeroDivisionError,
        RecursionError,
    ) as error:
        raise CalibrationError(f"{path}: not a readable ROS camera_info file") from error


def _pair(path: Path) -> tuple[Path, Path]:
    """The left and right files, whose names or whose folders' names differ by those words."""

    def renamed(old: str, new: str, in_folder: bool) -> Path:
        folder = path.parent.name.replace(old, new) if in_folder else path.parent.name
        return path.parent.parent / folder / path.name.replace(old, new)

    for in_folder, (left_word, right_word) in product((False, True), EYE_WORDS):
        left = renamed(right_word, left_word, in_folder)
        right = renamed(left_word, right_word, in_folder)
        if left != right and left.is_file() and right.is_file():
            return left, right
    raise CalibrationError(
        f"{path}: describes one camera, and needs its left or right partner beside it"
    )


def read_ros(path: Path) -> SingleCalibration:
    left, right = map(_read, _pair(path))
    if left.size != right.size:
        raise CalibrationError(f"{path}: the two cameras differ in picture size")
    back = right.rectification.T
    rotation = back @ left.rectification
    translation_mm = back @ [right.offset_mm - left.offset_mm, 0, 0]
    projections = left.projection, right.projection
    return SingleCalibration(
        path, left.size, left.lens, right.lens, rotation, translation_mm, projections
    )
