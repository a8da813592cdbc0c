"""`cropstand doctor`: checks each thing that a stand needs, and says how to mend it."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from calibration import drift
from edge.capture import live, quality
from edge.capture.frame import Frame
from edge.core import host
from edge.core.choices import Crop
from edge.core.config import Config
from edge.core.errors import EXPECTED_ERRORS, UserError, describe
from edge.formats.yaml_file import read_yaml
from edge.inference.backends import open_runner
from edge.inference.networks import CORN, STEREO, WHEAT
from edge.inference.verification import sample_inputs
from edge.outputs.mqtt.publisher import make_client
from edge.outputs.page.aiming import FOR_FAULT
from edge.pipeline.watch import DRIFTED_PX
from edge.stand.sources import open_source
from edge.store.database import FILE_NAME

BROKER_WAIT_S = 5.0


class Doctor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._frame: Frame | None = None

    def camera(self) -> str:
        source, deadline = open_source(self._config), time.monotonic() + live.OPENING_S
        try:
            while not (
                self._frame or source.fault or source.finished or time.monotonic() > deadline
            ):
                self._frame = source.read(0.25)
        finally:
            source.rest()
        if self._frame is None:
            raise UserError(
                f"{source.fault or 'no frame came'}; check the cable, "
                "and stop the service while you test"
            )
        if fault := quality.FrameInspector(live=False).fault(self._frame):
            raise UserError(FOR_FAULT[fault])
        return "gives pictures of {}x{}".format(*self._frame.left.shape[1::-1])

    def calibration(self) -> str:
        frame, camera = self._frame, self._config.camera
        if frame is None:
            hint = (
                f"; the SDK needs /usr/local/zed/settings/SN{camera.serial or '<serial>'}.conf"
                if camera.source == "zed"
                else ""
            )
            raise UserError(f"cannot be checked without a picture{hint}")
        if frame.rig is None or frame.right is None:
            return "none, so there will be no millimetres"
        frame.refuse_swapped_eyes()
        offset = drift.typical_row_offset_px(frame.rig.rectified, frame.eyes())
        if offset is None or offset > DRIFTED_PX:
            cause = "do not match" if offset is None else f"are {offset:.1f} px out of line"
            raise UserError(
                f"the eyes {cause}; use this camera's own file, or run `cropstand calibrate`"
            )
        return f"the eyes are in line to {offset:.2f} px"

    def engines(self) -> str:
        for network in (CORN if self._config.crop is Crop.corn else WHEAT, STEREO):
            with closing(open_runner(network, self._config.inference.settings)) as runner:
                runner.run(sample_inputs(network)[0])
        return f"the networks run on {runner.backend}"

    def broker(self) -> str:
        settings, answers = self._config.mqtt, []
        client = make_client(settings, "")
        client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(
            reason
        )
        address, deadline = "{}:{}".format(*settings.address), time.monotonic() + BROKER_WAIT_S
        try:
            client.connect(*settings.address)
        except OSError as error:
            raise UserError(
                f"{address}: {error}; start the broker, or check mqtt.host, mqtt.port and mqtt.tls"
            ) from error
        while not answers and time.monotonic() < deadline and not client.loop(0.1):
            pass
        client.disconnect()
        if not answers or answers[0].is_failure:
            raise UserError(
                f"{address}: {answers[0] if answers else 'no answer'}; check mqtt.username, "
                "the password and mqtt.tls"
            )
        return f"{address} accepts this stand"

    def disk(self) -> str:
        storage = self._config.storage
        folder = next(
            path for path in (storage.directory, *storage.directory.parents) if path.exists()
        )
        if not os.access(folder, os.W_OK):
            raise UserError(f"{folder} is not writable; use sudo, or change storage.directory")
        used = sum(path.stat().st_size for path in storage.directory.glob(f"{FILE_NAME}*"))
        room_mb = (shutil.disk_usage(folder).free + used) / 1e6
        if room_mb < storage.max_mb:
            raise UserError(f"only {room_mb:.0f} MB are free; make room, or lower storage.max_mb")
        return f"{room_mb:.0f} MB are free for the store"

    def clock(self) -> str:
        if not host.clock_is_synchronised():
            raise UserError(
                "not synchronised; run `timedatectl set-ntp true`, and fit an RTC battery"
            )
        return "synchronised"


def examine(path: Path) -> None:
    # Outside the service, the credential is where the installer put it, and only root can read it.
    if os.access(path.with_name("mqtt-password"), os.R_OK):
        os.environ.setdefault("CREDENTIALS_DIRECTORY", str(path.parent))
    doctor, failed = Doctor(read_yaml(path, Config)), []
    checks: list[Callable[[], str]] = [
        doctor.camera,
        doctor.calibration,
        doctor.engines,
        doctor.broker,
        doctor.disk,
        doctor.clock,
    ]
    for check in checks:
        try:
            print(f"ok    {check.__name__}: {check()}")
        except EXPECTED_ERRORS as error:
            print(f"FAIL  {check.__name__}: {describe(error)}")
            failed.append(check.__name__)
    if failed:
        raise UserError(f"{path}: mend the {', '.join(failed)}")
