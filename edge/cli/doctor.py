"""`cropstand doctor`: checks each thing that a stand needs, and says how to mend it."""

import os
import shutil
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from calibration.fit import check_fit
from edge.canopy.ground import angle_to_ground_deg
from edge.capture import live, quality
from edge.capture.frame import Frame
from edge.cli import doctor_report
from edge.cli.stand_config import read_with_password
from edge.core import host
from edge.core.choices import Crop
from edge.core.config import Config
from edge.core.errors import EXPECTED_ERRORS, UserError, describe
from edge.corn.pipeline import CornPipeline
from edge.inference import engines
from edge.inference.backends import open_runner
from edge.inference.networks import CORN, STEREO, WHEAT
from edge.inference.tensorrt_runner import TensorRtRunner
from edge.inference.verification import sample_inputs
from edge.outputs.mqtt.errands import probe
from edge.outputs.page.aiming import FOR_FAULT
from edge.outputs.page.scene import scene_of
from edge.outputs.report.overlays import as_jpeg
from edge.pipeline.base import Setup
from edge.pipeline.sink import Sink, View
from edge.stand.sources import Source, open_source
from edge.store.layout import FILE_NAME
from edge.wheat.pipeline import WheatPipeline

TRIAL_S = 3.0  # of a live camera, to count its frames
TRIAL_FRAMES = {Crop.corn: 4, Crop.wheat: 20}  # kept to time the pipeline


class _Stopwatch(Sink):
    def __init__(self) -> None:
        self.times_s: list[float] = []
        self.last: View | None = None

    def saw(self, view: View) -> None:
        self.times_s.append(time.monotonic())
        self.last = view


class Doctor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._frames: list[Frame] = []
        self._stopwatch = _Stopwatch()
        self.sidecars: dict[str, dict[str, Any]] = {}

    def _watch_camera(self, source: Source) -> float | None:
        """Keeps the first frames, and gives a live camera's frames a second."""
        is_live, wanted = self._config.camera.is_live, TRIAL_FRAMES[self._config.crop]
        deadline, taken = time.monotonic() + live.OPENING_S, 0
        arrivals: list[tuple[float, int]] = []  # each frame's time, and the count by then
        while not (source.fault or source.finished) and time.monotonic() < deadline:
            if not (frame := source.read(0.25)):
                continue
            deadline, taken = min(deadline, time.monotonic() + TRIAL_S), taken + 1
            arrivals.append((frame.time_s or 0, taken + source.dropped))
            if taken <= wanted:
                self._frames.append(frame)
            elif not is_live:
                break
        if not is_live or taken < 2:
            return None
        seconds, count = np.subtract(arrivals[-1], arrivals[0])
        return count / seconds

    def camera(self) -> str:
        source = open_source(self._config)
        try:
            rate = self._watch_camera(source)
        finally:
            source.rest()
        if source.fault or not self._frames:
            raise UserError(
                f"{source.fault or 'no frame came'}; check the cable, "
                "and stop the service while you test"
            )
        if fault := quality.FrameInspector(live=False).fault(self._frames[0]):
            raise UserError(FOR_FAULT[fault])
        size = "gives pictures of {}x{}".format(*self._frames[0].left.shape[1::-1])
        return f"{size}, {rate:.1f} a second of {self._config.live_fps} asked for" if rate else size

    def calibration(self) -> str:
        frame, camera = next(iter(self._frames), None), self._config.camera
        if frame is None:
            file = f"/usr/local/zed/settings/SN{camera.serial or '<serial>'}.conf"
            hint = f"; the SDK needs {file}" if camera.source == "zed" else ""
            raise UserError(f"cannot be checked without a picture{hint}")
        if frame.rig is None or frame.right is None:
            return "none, so there will be no millimetres"
        fit = check_fit(frame.rig, frame.eyes(), may_be_edited=not camera.is_live)
        if fit is None or fit.misfit:
            cause = "the eyes do not match"
            if fit:
                cause = f"{fit.misfit} ({fit.row_offset_px:.1f} px out of line)"
            raise UserError(
                f"{cause}; use the file made for this camera, or run `cropstand calibrate`"
            )
        return f"the eyes are in line to {fit.row_offset_px:.2f} px"

    def gravity(self) -> str:
        frame, mount = next(iter(self._frames), None), self._config.mount
        if frame is None or frame.rig is None or frame.right is None:
            return "not checked, for want of a stereo picture"
        frame = frame.turned_to(mount.quarter_turns(None) or 0)
        assert frame.rig is not None
        if (up := mount.up(frame.up)) is None:
            return "not known; set mount.pitch_deg for the traits that need it"
        witness = "mount.pitch_deg" if frame.up is None else "the IMU"
        pitch = f"by {witness}, the camera points {round(np.degrees(np.arcsin(-up[2])))}° down"
        angle_deg = angle_to_ground_deg(frame.rig, frame.eyes(), up)
        if angle_deg is None:
            return f"not checked, since no ground in view is level; {pitch}"
        if angle_deg > 90:
            opposite = str(not self._config.camera.reverse_gravity).lower()
            remedy = (
                "check mount.rotate_deg; mount.pitch_deg is 90 for straight down"
                if frame.up is None
                else f"set camera.reverse_gravity: {opposite}"
            )
            raise UserError(f"by {witness}, the ground in view is overhead; {remedy}")
        return f"agrees with the ground in view to {angle_deg:.0f}°; {pitch}"

    def engines(self) -> str:
        settings, backends = self._config.inference.settings, []
        for network in (CORN if self._config.crop is Crop.corn else WHEAT, STEREO):
            with closing(open_runner(network, settings)) as runner:
                backends.append(f"{network.name} runs on {runner.backend}")
                if isinstance(runner, TensorRtRunner):
                    self.sidecars[network.name] = engines.verify_again(network, settings, runner)
                else:
                    runner.run(sample_inputs(network)[0])
        return ", and ".join(backends)

    def speed(self) -> str:
        if not self._frames:
            return "not measured, for want of a picture"
        setup = Setup(self._config.inference.settings, self._config, batch=False)
        kind = CornPipeline if self._config.crop is Crop.corn else WheatPipeline
        with closing(kind(setup, self._stopwatch)) as pipeline:
            pipeline.run(self._frames)
        # The median leaves out the first frames, which warm up and find the scale.
        steps_s = np.diff(self._stopwatch.times_s)
        if not len(steps_s):
            return "not measured, for want of a run of usable pictures"
        return f"measures {1 / np.median(steps_s):.1f} frames a second"

    def picture(self) -> bytes | None:
        """With its overlay, if the networks got that far."""
        if self._stopwatch.last:
            return scene_of(self._stopwatch.last, self._config).snapshot(self._config)
        return as_jpeg(self._frames[0].left) if self._frames else None

    def broker(self) -> str:
        probe(self._config.mqtt, self._config.stand)
        return "{}:{} accepts this stand".format(*self._config.mqtt.address)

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


def examine(path: Path, report: Path | None = None) -> None:
    if report:
        doctor_report.check_destination(report)
    config = read_with_password(path)
    doctor, findings, failed = Doctor(config), [], []
    checks: list[Callable[[], str]] = [
        doctor.camera,
        doctor.calibration,
        doctor.engines,
        doctor.broker,
        doctor.disk,
        doctor.clock,
        doctor.gravity,
        doctor.speed,
    ]
    for check in checks:
        try:
            findings.append(f"ok    {check.__name__}: {check()}")
        except Exception as error:
            cause = describe(error)
            if not isinstance(error, EXPECTED_ERRORS):  # which untried hardware may well raise
                trace = "".join(traceback.format_tb(error.__traceback__))
                cause = f"a fault in cropstand, {error!r}\n{trace}"
            findings.append(f"FAIL  {check.__name__}: {cause}")
            failed.append(check.__name__)
        print(findings[-1], flush=True)
    if report:
        doctor_report.write_report(report, config, findings, doctor.sidecars, doctor.picture())
        print(f"Wrote {report}. It holds one picture from the camera, and no passwords.")
    if failed:
        raise UserError(f"{path}: mend the {', '.join(failed)}")
