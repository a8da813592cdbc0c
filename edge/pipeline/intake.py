"""Makes a usable frame ready to measure: upright, bright enough, and with a rig that fits it."""

from collections.abc import Iterator
from dataclasses import replace

import cv2

from calibration.fit import Fit, check_fit
from edge.capture.frame import Frame
from edge.capture.quality import gain_for
from edge.core import timing
from edge.core.site import Mount, Site
from edge.core.traits import Missing

RETEST_S = 60.0  # a calibration that fits is not tested again any sooner


class Intake:
    """It decides at the start of a measurement, so that all of one's frames are treated alike."""

    def __init__(self, mount: Mount, live: bool) -> None:
        self._mount, self._live = mount, live
        self._fit: Fit | None = None
        self._passed: tuple[str, float] | None = None  # the source and time of the last good test
        self._size, self._gain, self._quarter_turns = (0, 0), 1.0, 0

    @timing.stage("frame checks")
    def prepare(self, frame: Frame, starts_measurement: bool) -> Frame:
        if starts_measurement or frame.size != self._size:
            self._size, self._gain = frame.size, gain_for(frame.left)
            self._test_calibration(frame)
            turns = self._mount.quarter_turns(frame.up)
            # Gravity goes unread while the camera is shaken, which does not turn it.
            if turns is not None or not self._live:
                self._quarter_turns = frame.quarter_turns if turns is None else turns
        return self._brightened(self._with_tested_rig(frame)).turned_to(self._quarter_turns)

    def _test_calibration(self, frame: Frame) -> None:
        if frame.rig is None or frame.right is None or self._passed_lately(frame):
            return
        fit = frame.fit or check_fit(frame.rig, frame.eyes(), may_be_edited=not self._live)
        self._fit = fit or self._fit  # a picture too plain to tell leaves the last finding standing
        self._passed = (frame.source, frame.time_s or 0.0) if fit and not fit.misfit else None

    def _passed_lately(self, frame: Frame) -> bool:
        if self._passed is None or frame.time_s is None or frame.fit:
            return False
        source, passed_s = self._passed
        return source == frame.source and abs(frame.time_s - passed_s) < RETEST_S

    def _with_tested_rig(self, frame: Frame) -> Frame:
        fit, rig = self._fit, frame.rig
        if fit is None or rig is None:
            return frame
        if fit.misfit:
            return replace(frame, fit=fit, rig=None, no_depth=Missing(fit.misfit))
        return replace(frame, fit=fit, rig=rig.for_rectified_pictures if fit.is_rectified else rig)

    def _brightened(self, frame: Frame) -> Frame:
        if self._gain == 1:
            return frame
        left = cv2.convertScaleAbs(frame.left, alpha=self._gain)
        right = None if frame.right is None else cv2.convertScaleAbs(frame.right, alpha=self._gain)
        return replace(frame, left=left, right=right)


def findings(frame: Frame, site: Site) -> Iterator[str]:
    """What a user should know of how a prepared frame is measured."""
    if frame.fit and frame.fit.is_rectified:
        yield "the pictures are already rectified, and are measured as such"
    if frame.right is not None and not frame.rig:
        yield f"only the left eye is measured, without millimetres: {frame.no_depth.reason}"
    if frame.quarter_turns and site.mount.rotate_deg is None:
        lie = "upside down" if frame.quarter_turns == 2 else "on its side"
        yield (
            f"the camera is {lie}, so its pictures are rotated upright, and pixels and polygons "
            f"are those of the upright picture; mount.rotate_deg: {90 * frame.quarter_turns} "
            "confirms this"
        )
    for plot in site.plots:
        if blind := frame.blind_to(plot):
            yield f"plot {plot.name} is not measured: {blind.reason}"
