import time
from functools import partial

import pytest

from edge.capture import arrival, live, quality, usb
from edge.capture import zed as sdk
from tests.support import wait_for


@pytest.fixture
def camera(zed, monkeypatch):
    for name, seconds in {"FIRST_RETRY_S": 0.01, "SETTLING_S": 0.0, "STALL_S": 1.5}.items():
        monkeypatch.setattr(live, name, seconds)
    camera = live.LiveCamera(
        partial(sdk.read_live, "HD1080", 15, 31234567, 30), partial(sdk.reboot, None)
    )
    yield camera
    camera.rest()


def next_frame(camera):
    return wait_for(lambda: camera.read(0.1))


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted(zed, camera):
    calls = zed("SUCCESS SUCCESS")
    first = next_frame(camera)
    wait_for(lambda: camera.dropped > 22)
    before = time.monotonic()
    wait_for(lambda seen=camera.dropped: camera.dropped > seen + 5)
    assert next_frame(camera).time_s > before
    assert first.up.tolist() == [0, -1, 0]
    # The stand-in meters 60%, twice the cap.
    assert {"serial 31234567", "AEC_AGC 1", "EXPOSURE 30", "GAIN 25"} <= set(calls())


def test_failures_escalate_to_one_reboot_and_are_retried_until_frames_come(zed, camera):
    calls = zed(
        "CAMERA_NOT_DETECTED",
        "SUCCESS LOW_USB_BANDWIDTH",
        "SUCCESS CRASH",
        "SUCCESS CAMERA_REBOOTING",
        "SUCCESS SUCCESS",
    )
    wait_for(lambda: camera.read(0) or camera.fault)
    assert "CAMERA_NOT_DETECTED" in camera.fault
    next_frame(camera)
    assert camera.fault is None
    assert [call for call in calls() if call in ("open", "reboot")] == ["open"] * 3 + [
        "reboot",
        "open",
        "open",
    ]


def test_a_call_that_hangs_holding_the_lock_costs_only_the_capture_process(zed, camera):
    calls = zed("SUCCESS SUCCESS HANG", "SUCCESS SUCCESS")
    next_frame(camera)
    next_frame(camera)
    assert calls().count("open") == 2


@pytest.mark.parametrize("night", ["DARK", "CORRUPTED_FRAME"])
def test_night_is_not_a_lost_camera(zed, camera, night):
    calls = zed(f"SUCCESS {night}")
    wait_for(lambda: camera.read(0.1) or camera.fault)
    assert camera.fault is None
    assert calls().count("open") == 1


def test_dark_frames_reach_the_frame_checks(zed):
    zed("SUCCESS DARK END_OF_SVOFILE_REACHED")
    (frame,) = sdk.read_live("HD1080", 15, None, 30)
    assert quality.FrameInspector(live=True).fault(frame) == quality.DARK


def test_a_rest_closes_the_camera(zed, camera):
    calls = zed("SUCCESS SUCCESS")
    for _ in range(2):
        next_frame(camera)
        camera.rest()
    assert [call for call in calls() if call in ("open", "close")] == ["open", "close"] * 2


def test_a_frame_is_stamped_with_its_arrival(zed, monkeypatch):
    zed("SUCCESS LATE END_OF_SVOFILE_REACHED")  # `grab` returns 0.2 s after the frame came
    monkeypatch.setattr(arrival, "MAX_AGE_S", 60)
    (frame,) = sdk.read_live("HD1080", 15, None, 30)
    assert time.monotonic() - frame.time_s >= 0.2
    assert time.time() - frame.captured.timestamp() >= 0.2


def test_stamps_rise_when_the_wall_clock_jumps(monkeypatch):
    monkeypatch.setattr(arrival.time, "monotonic", iter([10.0, 10.1, 10.2, 10.3]).__next__)
    clock = arrival.ArrivalClock()
    stamps = [clock.stamp(age_s)[0] for age_s in (0.02, -3600, 1.8e9, 0.4)]
    assert stamps == pytest.approx([9.98, 10.1, 10.2, 10.201])


def test_the_sensor_half_alone_is_told_from_an_absent_camera(tmp_path):
    def plug(port, product):
        (tmp_path / port).mkdir()
        (tmp_path / port / "idVendor").write_text("2b03\n")
        (tmp_path / port / "idProduct").write_text(f"{product}\n")
        return usb.describe_zed(tmp_path)

    assert usb.describe_zed(tmp_path) == "no ZED is on USB"
    assert "sensor half" in plug("1-1", "f881")
    assert plug("2-1", "f880") == "a ZED is on USB"
