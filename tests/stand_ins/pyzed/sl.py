"""Stands in for the ZED SDK, showing the demo's corn scene.

STAND_IN_ZED names a folder. Its file `script` has a line for each opening, and the last repeats:
what `open` returns, then what each `grab` does (a code, HANG, CRASH, DARK, MAGENTA, LATE or
REVERSED_IMU), of which the last repeats too. Calls that matter are appended to `calls`.
"""

import ctypes
import enum
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from edge import demo

# As in SDK 4, codes have no order.
ERROR_CODE = enum.Enum(
    "ERROR_CODE",
    "SUCCESS CORRUPTED_FRAME CAMERA_REBOOTING POTENTIAL_CALIBRATION_ISSUE FAILURE "
    "CAMERA_NOT_DETECTED LOW_USB_BANDWIDTH INVALID_SVO_FILE CALIBRATION_FILE_NOT_AVAILABLE "
    "END_OF_SVOFILE_REACHED",
)
RESOLUTION = enum.Enum("RESOLUTION", "HD2K HD1080 HD720 VGA")
DEPTH_MODE = enum.Enum("DEPTH_MODE", "NONE NEURAL")
UNIT = enum.Enum("UNIT", "MILLIMETER METER")
COORDINATE_SYSTEM = enum.Enum("COORDINATE_SYSTEM", "IMAGE")
FLIP_MODE = enum.Enum("FLIP_MODE", "OFF ON AUTO")
VIEW = enum.Enum("VIEW", "LEFT RIGHT")
TIME_REFERENCE = enum.Enum("TIME_REFERENCE", "IMAGE CURRENT")
VIDEO_SETTINGS = enum.Enum("VIDEO_SETTINGS", "EXPOSURE GAIN AEC_AGC")


def _folder():
    return Path(os.environ["STAND_IN_ZED"])


def _note(call):
    with (_folder() / "calls").open("a") as file:
        print(call, file=file)


class InitParameters:
    __slots__ = (
        "camera_fps",
        "camera_image_flip",
        "camera_resolution",
        "coordinate_system",
        "coordinate_units",
        "depth_mode",
        "enable_image_validity_check",
        "svo_real_time_mode",
    )

    def __init__(self):
        self.enable_image_validity_check = True  # as from SDK 5.2.1

    def set_from_serial_number(self, serial):
        _note(f"serial {serial}")

    def set_from_svo_file(self, path):
        _note(f"svo {Path(path).name}")


class RuntimeParameters:
    pass


class Mat:
    def __init__(self):
        _note("Mat")
        self.data = np.zeros((1080, 1920, 4), np.uint8)

    def get_data(self):
        return self.data  # a view that the next retrieval overwrites


class SensorsData:
    def get_imu_data(self):
        return SimpleNamespace(get_linear_acceleration=lambda: self.acceleration)


class Camera:
    @staticmethod
    def reboot(serial, full_reboot=True):
        _note("reboot")

    def open(self, parameters):
        assert parameters.depth_mode is DEPTH_MODE.NONE
        assert parameters.camera_image_flip is FLIP_MODE.OFF
        _note("open")
        lines = (_folder() / "script").read_text().splitlines()
        opening = (_folder() / "calls").read_text().split().count("open")
        status, *self._grabs = lines[min(opening, len(lines)) - 1].split()
        self._count, self._millimetres = 0, parameters.coordinate_units is UNIT.MILLIMETER
        self._is_recording = hasattr(parameters, "svo_real_time_mode")
        self._checks_validity = parameters.enable_image_validity_check
        self._eyes = np.hsplit(
            cv2.cvtColor(cv2.imread(str(demo.CORN_PICTURE)), cv2.COLOR_BGR2BGRA), 2
        )
        return ERROR_CODE[status]

    def grab(self, runtime):
        self._action = self._grabs[min(self._count, len(self._grabs) - 1)]
        self._count += 1
        time.sleep(0.05)
        self._arrived_ns = time.time_ns()
        if self._action == "LATE":
            time.sleep(0.2)
        if self._action == "DARK" and self._checks_validity:
            return ERROR_CODE.CORRUPTED_FRAME
        if self._action == "HANG":
            _note("hang")
            ctypes.PyDLL(None).sleep(120)  # holds the interpreter's lock, as the SDK's calls can
        if self._action == "CRASH":
            os.kill(os.getpid(), signal.SIGKILL)
        return ERROR_CODE.__members__.get(self._action, ERROR_CODE.SUCCESS)

    def retrieve_image(self, mat, view, /):
        mat.data[:] = self._eyes[view is VIEW.RIGHT]
        mat.data[0, 0, 0] = self._count % 256  # sensor noise
        if self._action == "DARK":
            mat.data //= 20
        if self._action == "MAGENTA":
            mat.data[..., 1] //= 4

    def get_timestamp(self, reference):
        stamp = self._arrived_ns if reference is TIME_REFERENCE.IMAGE else time.time_ns()
        if self._is_recording:
            stamp = 1_800_000_000 * 10**9 + self._count * 50_000_000
        return SimpleNamespace(get_nanoseconds=lambda: stamp)

    def get_sensors_data(self, data, reference):
        data.acceleration = [0.0, 9.81 if self._action == "REVERSED_IMU" else -9.81, 0.0]
        return ERROR_CODE.SUCCESS

    def get_camera_settings(self, setting):
        return ERROR_CODE.SUCCESS, {VIDEO_SETTINGS.EXPOSURE: 60, VIDEO_SETTINGS.GAIN: 10}[setting]

    def set_camera_settings(self, setting, value):
        _note(f"{setting.name} {value}")

    def get_camera_information(self):
        rectified = SimpleNamespace(
            left_cam=SimpleNamespace(fx=1068.0, fy=1068.0, cx=960.0, cy=540.0),
            get_camera_baseline=lambda: 120.0 if self._millimetres else 0.12,
        )
        size = SimpleNamespace(width=1920, height=1080)
        return SimpleNamespace(
            camera_configuration=SimpleNamespace(calibration_parameters=rectified, resolution=size)
        )

    def close(self):
        _note("close")
