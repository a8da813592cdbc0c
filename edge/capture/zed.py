"""A ZED through Stereolabs' SDK, versions 4 and 5: live, or playing an SVO recording."""

import importlib
import itertools
from collections.abc import Generator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from calibration.rig import Lens, StereoRig
from edge.capture import dates
from edge.capture.arrival import ArrivalClock
from edge.capture.frame import Frame
from edge.core.errors import UserError
from edge.core.polylines import unit

# Codes are told apart by name: their order differs between versions, and SDK 4 has none.
USABLE = {
    "SUCCESS",
    "CORRUPTED_FRAME",  # also said of low light and dirt, so our frame checks are the judge
    "POTENTIAL_CALIBRATION_ISSUE",
    "CONFIGURATION_FALLBACK",
    "SENSOR_CONFIGURATION_CHANGED",
    "SENSORS_DATA_REQUIRED",
}
METERING_FRAMES, METERING_PERIOD = 20, 9000
GAIN_PER_STOP = 15  # an estimate: the SDK gives gain only as 0 to 100
GRAVITY_RANGE = (9.0, 10.6)  # m/s²; outside it the camera is being shaken, or has no IMU


def _sdk(source: str) -> Any:
    try:
        return importlib.import_module("pyzed.sl")
    except ImportError as error:
        raise UserError(
            f"{source}: needs the ZED SDK's pyzed (run /usr/local/zed/get_python_api.py; "
            "the pyzed on PyPI is unrelated)"
        ) from error


def _parameters(sl: Any) -> Any:
    parameters = sl.InitParameters()
    parameters.depth_mode = sl.DEPTH_MODE.NONE
    parameters.coordinate_units = sl.UNIT.MILLIMETER
    parameters.coordinate_system = sl.COORDINATE_SYSTEM.IMAGE
    parameters.camera_image_flip = sl.FLIP_MODE.OFF
    if hasattr(parameters, "enable_image_validity_check"):  # on by default from SDK 5.2.1
        parameters.enable_image_validity_check = False
    return parameters


def reboot(serial: int | None) -> None:
    """Cycle the camera's power. Serial 0 means the first camera found."""
    _sdk("zed").Camera.reboot(serial or 0)


def read_live(
    resolution: str,
    fps: int,
    serial: int | None,
    max_exposure_percent: int,
    reverse_gravity: bool = False,
) -> Generator[Frame, None, None]:
    sl = _sdk("zed")
    parameters = _parameters(sl)
    parameters.camera_resolution = getattr(sl.RESOLUTION, resolution)
    parameters.camera_fps = fps
    if serial is not None:
        parameters.set_from_serial_number(serial)
    return _frames(sl, parameters, "zed", max_exposure_percent, reverse_gravity)


def read_svo(path: Path) -> Generator[Frame, None, None]:
    sl = _sdk(str(path))
    parameters = _parameters(sl)
    parameters.set_from_svo_file(str(path))
    parameters.svo_real_time_mode = False
    return _frames(sl, parameters, str(path), None)


def _rig(camera: Any) -> StereoRig:
    configuration = camera.get_camera_information().camera_configuration
    rectified, size = configuration.calibration_parameters, configuration.resolution
    eye = rectified.left_cam
    lens = Lens.of(eye.fx, eye.fy, eye.cx, eye.cy)
    return StereoRig.ideal((size.width, size.height), lens, rectified.get_camera_baseline())


def _up(sl: Any, camera: Any, sensors: Any, reverse: bool) -> np.ndarray | None:
    if camera.get_sensors_data(sensors, sl.TIME_REFERENCE.IMAGE).name != "SUCCESS":
        return None
    # At rest an accelerometer reads the push of its mount, which points up. The SDK's
    # documentation gives no sign, so the doctor checks ours against the ground.
    push = np.array(sensors.get_imu_data().get_linear_acceleration()) * (-1 if reverse else 1)
    return unit(push) if GRAVITY_RANGE[0] < np.linalg.norm(push) < GRAVITY_RANGE[1] else None


def _cap_exposure(sl: Any, camera: Any, frame_number: int, max_percent: int) -> None:
    """Let the camera meter, then trade exposure past the cap for gain, which does not blur."""
    settings = sl.VIDEO_SETTINGS
    if frame_number % METERING_PERIOD == 0:
        camera.set_camera_settings(settings.AEC_AGC, 1)
    elif frame_number % METERING_PERIOD == METERING_FRAMES:
        status, exposure = camera.get_camera_settings(settings.EXPOSURE)
        if status.name == "SUCCESS" and exposure > max_percent:
            gain = camera.get_camera_settings(settings.GAIN)[1] + GAIN_PER_STOP * np.log2(
                exposure / max_percent
            )
            camera.set_camera_settings(settings.EXPOSURE, max_percent)
            camera.set_camera_settings(settings.GAIN, min(round(gain), 100))


def _frames(
    sl: Any,
    parameters: Any,
    source: str,
    max_exposure_percent: int | None,
    reverse_gravity: bool = False,
) -> Generator[Frame, None, None]:
    """`max_exposure_percent` is None for a recording."""
    camera, numbers, clock = sl.Camera(), itertools.count(), ArrivalClock()
    try:
        if (status := camera.open(parameters).name) not in USABLE:
            raise UserError(f"{source}: the ZED SDK cannot open it: {status}")
        rig = _rig(camera)  # self-calibration changes it at every opening
        # Reused, since the SDK has leaked these when made for each frame.
        buffer, sensors, runtime = sl.Mat(), sl.SensorsData(), sl.RuntimeParameters()

        def eye(view: Any) -> np.ndarray:
            camera.retrieve_image(buffer, view)
            return cv2.cvtColor(buffer.get_data(), cv2.COLOR_BGRA2BGR)  # also copies it

        def seconds(reference: Any) -> float:
            return camera.get_timestamp(reference).get_nanoseconds() / 1e9

        while (status := camera.grab(runtime).name) != "END_OF_SVOFILE_REACHED":
            if status not in USABLE:
                raise UserError(f"{source}: the ZED SDK reports {status}")
            left, right = eye(sl.VIEW.LEFT), eye(sl.VIEW.RIGHT)
            arrived_s = seconds(sl.TIME_REFERENCE.IMAGE)
            if max_exposure_percent is None:
                yield Frame(source, left, right, rig, arrived_s, taken=dates.of_stamp(arrived_s))
                continue
            # The SDK's stamps follow the wall clock, which can jump, so only the age is used.
            time_s, captured = clock.stamp(seconds(sl.TIME_REFERENCE.CURRENT) - arrived_s)
            up = _up(sl, camera, sensors, reverse_gravity)
            yield Frame(source, left, right, rig, time_s, up, captured)
            _cap_exposure(sl, camera, next(numbers), max_exposure_percent)
    finally:
        camera.close()
