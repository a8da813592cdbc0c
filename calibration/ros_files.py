"""A pair of ROS camera_info files, whose names differ by "left" and "right"."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from calibration.errors import CalibrationError
from calibration.files import SingleCalibration, Size, read_text
from calibration.rig import Lens


@dataclass(frozen=True)
class _CameraInfo:
    size: Size
    lens: Lens
    rectification: np.ndarray
    offset_mm: float  # along x, after rectification


def _read(path: Path) -> _CameraInfo:
    try:
        # Files written through OpenCV carry a directive and tags that are not standard YAML.
        info = yaml.load(read_text(path).removeprefix("%YAML:1.0"), yaml.BaseLoader)
        if (model := info.get("distortion_model", "plumb_bob")) not in (
            "plumb_bob",
            "rational_polynomial",
        ):
            raise CalibrationError(f"{path}: the distortion model {model} is not supported")
        matrix, distortion, rectification, projection = (
            np.array([float(value) for value in info[name]["data"]])
            for name in (
                "camera_matrix",
                "distortion_coefficients",
                "rectification_matrix",
                "projection_matrix",
            )
        )
        size = int(info["image_width"]), int(info["image_height"])
        # ROS defines the projection's fourth value as -fx times the baseline in metres.
        offset_mm = 1000 * float(projection[3]) / float(projection[0])
        return _CameraInfo(
            size, Lens(matrix.reshape(3, 3), distortion), rectification.reshape(3, 3), offset_mm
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


def read_ros(path: Path) -> SingleCalibration:
    paths = [
        path.with_name(path.name.replace(*words))
        for words in (("right", "left"), ("left", "right"))
    ]
    if paths[0] == paths[1] or not all(own.is_file() for own in paths):
        raise CalibrationError(
            f"{path}: describes one camera, and needs its left or right partner beside it"
        )
    left, right = map(_read, paths)
    if left.size != right.size:
        raise CalibrationError(f"{path}: the two cameras differ in picture size")
    back = right.rectification.T
    translation_mm = back @ [right.offset_mm - left.offset_mm, 0, 0]
    return SingleCalibration(
        path, left.size, left.lens, right.lens, back @ left.rectification, translation_mm
    )
