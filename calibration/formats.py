"""Opens a calibration file in whichever format it is."""

from pathlib import Path

from calibration.files import Calibration, read_text
from calibration.opencv_files import read_opencv
from calibration.ros_files import is_camera_info, read_ros
from calibration.zed_conf import ZedCalibration


def load_calibration(path: Path) -> Calibration:
    if is_camera_info(read_text(path)):
        return read_ros(path)
    is_opencv = path.suffix.lower() in (".yml", ".yaml", ".xml")
    return read_opencv(path) if is_opencv else ZedCalibration(path)
