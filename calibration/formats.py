"""Opens a calibration file in whichever format it is."""

from pathlib import Path

from calibration.files import Calibration, read_text
from calibration.opencv_files import read_opencv
from calibration.ros_files import read_ros
from calibration.zed_conf import ZedCalibration


def load_calibration(path: Path) -> Calibration:
    if path.suffix.lower() not in (".yml", ".yaml", ".xml"):
        return ZedCalibration(path)
    return read_ros(path) if "projection_matrix" in read_text(path) else read_opencv(path)
