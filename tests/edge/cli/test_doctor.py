import base64
import html
import os
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge import demo
from edge.capture import live
from edge.cli import doctor
from edge.core.config import Config
from edge.core.errors import UserError
from tests.support import STAND_INS, cropstand, write_config

SMALL_STORE = {"directory": "data", "max_mb": 5}
RECORDED_CORN = {"source": demo.CORN_PICTURE, "calibration": demo.CORN_CALIBRATION}


def examine(folder, port, **settings):
    """The command's result, and its report."""
    config, report = write_config(folder, port, **settings), folder / "report.html"
    result = cropstand("doctor", "--config", config, "--report", report)
    assert "Traceback" not in result.stderr
    return result, report.read_text("utf-8")


def picture_in(report):
    jpeg = base64.b64decode(re.search(r'base64,(.+?)"', report)[1])
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def test_a_healthy_jetson_is_described_in_full(broker, tmp_path, zed, monkeypatch):
    zed("SUCCESS SUCCESS")
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS), os.pathsep)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    (tmp_path / "nvpmodel").write_text("#!/bin/sh\necho 'NV Power Mode: 15W'; echo 0")
    (tmp_path / "nvpmodel").chmod(0o755)
    settings = {"crop": "corn", "storage": SMALL_STORE, "inference": {"engines": "engines"}}
    config = write_config(tmp_path, broker.port, **settings)
    subprocess.run([sys.executable, "-m", "build_engines", "--config", config], check=True)

    result, report = examine(tmp_path, broker.port, **settings)
    for check in ("camera", "calibration", "engines", "broker", "disk", "gravity", "speed"):
        assert f"ok    {check}: " in result.stdout
    for fact in (
        r"NV Power Mode: 15W",
        rf"numpy: {np.__version__}",
        r"tensorrt: 10\.3\.0",
        r"disagreement_now: 0",
        r"[\d.]+ a second of 15 asked for",
        r"measures [\d.]+ frames a second",
        r"agrees with the ground in view to [0-3]°",
    ):
        assert re.search(fact, report)
    overlay = picture_in(report)
    plain = cv2.resize(np.hsplit(cv2.imread(str(demo.CORN_PICTURE)), 2)[0], overlay.shape[1::-1])
    assert 0.001 < (cv2.absdiff(overlay, plain).max(2) > 80).mean() < 0.1


def test_an_ailing_stand_gets_remedies_and_still_a_report(broker, tmp_path, zed):
    zed("CALIBRATION_FILE_NOT_AVAILABLE")
    broker.kill()
    storage = SMALL_STORE | {"max_mb": 1e12}
    result, report = examine(
        tmp_path, broker.port, crop="corn", camera={"serial": 31234567}, storage=storage
    )
    assert result.returncode == 1
    for remedy in ("zed/settings/SN31234567.conf", "start the broker", "lower storage.max_mb"):
        assert remedy in result.stdout
        assert remedy in report


def test_the_report_holds_no_secrets_and_users_text_stays_text(broker, tmp_path):
    (tmp_path / "password").write_text("secret-password")
    (tmp_path / "token").write_text("secret-token-0123456789")
    (tmp_path / "<b>.mp4").symlink_to(demo.WHEAT_VIDEO)
    # Another name for this computer, so that it counts as a remote broker.
    login = {"host": "127.1", "tls": False, "username": "secret-user", "password_file": "password"}
    result, report = examine(
        tmp_path,
        broker.port,
        crop="wheat",
        camera={"source": "<b>.mp4"},
        mqtt=login,
        web={"token_file": "token"},
    )
    assert "ok    speed: measures" in result.stdout
    assert "the broker accepts this stand" in report
    assert "secret-" not in report
    assert "127.1" not in report
    assert "<b>" not in report
    assert "<b>.mp4" in html.unescape(report)
    assert picture_in(report).shape == (384, 640, 3)


def test_a_report_replaces_only_a_report_and_outlives_a_bug(broker, tmp_path, monkeypatch):
    config = write_config(tmp_path, broker.port, crop="corn", camera=RECORDED_CORN)
    before = config.read_bytes()
    with pytest.raises(UserError, match="exists and is not a report"):
        doctor.examine(config, config)
    assert config.read_bytes() == before
    with pytest.raises(UserError, match="not a folder"):
        doctor.examine(config, tmp_path / "absent" / "report.html")

    monkeypatch.setattr(doctor, "open_source", lambda config: config.misspelt)
    for _ in range(2):
        with pytest.raises(UserError, match="mend the camera"):
            doctor.examine(config, tmp_path / "report.html")
    assert "a fault in cropstand, AttributeError" in (tmp_path / "report.html").read_text("utf-8")


def gravity(**settings):
    examiner = doctor.Doctor(Config(stand="a", crop="corn", **settings))
    examiner.camera()
    return examiner.gravity()


def test_an_imu_of_the_other_sign_is_caught_and_can_be_mended(zed, monkeypatch):
    monkeypatch.setattr(doctor, "TRIAL_S", 0)
    monkeypatch.setattr(live, "SETTLING_S", 0)
    zed("SUCCESS REVERSED_IMU")
    with pytest.raises(UserError, match=r"overhead; set camera\.reverse_gravity: true"):
        gravity()
    assert gravity(camera={"reverse_gravity": True}).startswith("agrees")


@pytest.mark.parametrize(
    ("pitch_deg", "finding"), [(0, "agrees"), (45, "not checked"), (None, "not known")]
)
def test_a_configured_pitch_is_checked_too(pitch_deg, finding):
    camera = RECORDED_CORN | {"source": str(demo.CORN_PICTURE)}
    assert gravity(camera=camera, mount={"pitch_deg": pitch_deg}).startswith(finding)
