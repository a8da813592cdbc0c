"""OpenCV's stereo YAML or XML: one file, or intrinsics and extrinsics side by side."""

from pathlib import Path

import cv2
import numpy as np

from calibration.errors import CalibrationError
from calibration.files import SingleCalibration, read_text
from calibration.rig import Lens, StereoRig

HALVES = {"intrinsics": "extrinsics", "extrinsics": "intrinsics"}


def _values(path: Path) -> dict[str, np.ndarray]:
    try:
        storage = cv2.FileStorage(
            read_text(path).lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
        )
        values = {}
        for name in storage.root().keys():  # noqa: SIM118 (a FileNode cannot be iterated)
            node = storage.getNode(name)
            if node.isSeq():
                values[name.lower()] = np.array(
                    [node.at(index).real() for index in range(node.size())]
                )
            elif node.isMap():
                values[name.lower()] = np.asarray(node.mat(), float).ravel()
            elif not node.isString():
                values[name.lower()] = np.array([node.real()])
        return values
    except (cv2.error, SystemError) as error:
        raise CalibrationError(f"{path}: not a ZED, OpenCV or ROS calibration file") from error


def read_opencv(path: Path) -> SingleCalibration:
    values = _values(path)
    for half, other in HALVES.items():
        if (
            half in path.name
            and (partner := path.with_name(path.name.replace(half, other))).is_file()
        ):
            values = _values(partner) | values

    def field(*names: str, count: int | None = None) -> np.ndarray:
        found = next((values[name.lower()] for name in names if name.lower() in values), None)
        if found is None or (count and len(found) != count):
            raise CalibrationError(f"{path}: has no usable {' or '.join(names)}")
        return found

    left, right = (
        Lens(field(f"M{eye}", f"K{eye}", count=9).reshape(3, 3), field(f"D{eye}")) for eye in "12"
    )
    rotation, translation = field("R", count=9).reshape(3, 3), field("T", count=3)
    if "unit_mm" not in values:
        raise CalibrationError(
            f"{path}: T ({translation[0]:.4g}) has no stated unit; add unit_mm, "
            "the millimetres in one unit: "
            "1 for mm, 1000 for metres, or the side of a chessboard square"
        )
    size = (int(field("width")[0]), int(field("height")[0])) if "width" in values else None
    translation_mm, projections = translation * field("unit_mm", count=1), None
    if "p1" in values and "p2" in values:
        projections = field("P1", count=12).reshape(3, 4), field("P2", count=12).reshape(3, 4)
    return SingleCalibration(path, size, left, right, rotation, translation_mm, projections)


def as_opencv_yaml(rig: StereoRig) -> str:
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, number in {"Width": rig.size[0], "Height": rig.size[1], "unit_mm": 1}.items():
        storage.write(name, number)
    for eye, lens in enumerate((rig.left, rig.right), 1):
        storage.write(f"M{eye}", lens.matrix)
        storage.write(f"D{eye}", lens.distortion[None])
    storage.write("R", rig.rotation)
    storage.write("T", rig.translation_mm[:, None])
    return storage.releaseAndGetString()
