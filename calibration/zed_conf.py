"""Stereolabs' SN<serial>.conf files."""

import configparser
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from calibration.errors import CalibrationError
from calibration.files import check_baseline, check_lens, read_text
from calibration.rig import Lens, StereoRig

# FHD is a crop of 2K rather than a smaller copy, so each size has values of its own.
MODES = {(2208, 1242): "2K", (1920, 1080): "FHD", (1280, 720): "HD", (672, 376): "VGA"}


class ZedCalibration:
    def __init__(self, path: Path) -> None:
        self._path = path
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
        try:
            parser.read_string(read_text(path))
        except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
            raise self._error(f"line {error.lineno} repeats an earlier name") from error
        except configparser.Error as error:
            raise self._error("not a ZED calibration file (SN<serial>.conf)") from error
        self._sections = {name.strip().upper(): dict(parser[name]) for name in parser.sections()}
        self._baseline_mm = self._number("STEREO", "Baseline")
        check_baseline(path, np.array([-self._baseline_mm, 0, 0]))
        self._rigs: dict[tuple[int, int], StereoRig] = {}

    def rig(self, size: tuple[int, int]) -> StereoRig:
        if size not in self._rigs:
            if size not in MODES:
                known = ", ".join(
                    f"{w}x{h}"
                    for (w, h), mode in MODES.items()
                    if f"LEFT_CAM_{mode}" in self._sections
                )
                raise self._error(f"fits eyes of {known}, not {size[0]}x{size[1]}")
            mode = MODES[size]
            turn = [self._number("STEREO", f"{axis}_{mode}") for axis in ("RX", "CV", "RZ")]
            shift = [
                self._number("STEREO", f"{axis}_{mode}", self._number("STEREO", axis, 0))
                for axis in ("TY", "TZ")
            ]
            self._rigs[size] = StereoRig(
                size,
                self._lens("LEFT", size),
                self._lens("RIGHT", size),
                cv2.Rodrigues(np.array(turn))[0],
                np.array([-self._baseline_mm, *shift]),
                larger_modes=tuple(self._larger_modes(size)),
            )
        return self._rigs[size]

    def _larger_modes(self, size: tuple[int, int]) -> Iterator[StereoRig]:
        for larger in MODES:
            if larger > size:
                with suppress(CalibrationError):  # a mode that is not in use may be incomplete
                    yield self.rig(larger)

    def _lens(self, eye: str, size: tuple[int, int]) -> Lens:
        section = f"{eye}_CAM_{MODES[size]}"
        fx, fy, cx, cy = (self._number(section, key) for key in ("fx", "fy", "cx", "cy"))
        # Newer files have a fuller model, which replaces the other one and never mixes with it.
        if f"{eye}_DISTO" in self._sections:
            section = f"{eye}_DISTO"
        elif self._number(section, "k4", 0) and "p1" not in self._sections[section]:
            raise self._error("fisheye lenses are not supported")
        optional = (self._number(section, key, 0) for key in ("p1", "p2", "k3", "k4", "k5", "k6"))
        distortion = (self._number(section, "k1"), self._number(section, "k2"), *optional)
        return check_lens(self._path, Lens.of(fx, fy, cx, cy, distortion), size)

    def _number(self, section: str, key: str, default: float | None = None) -> float:
        text = self._sections.get(section, {}).get(key.lower())
        if text is None:
            if default is None:
                raise self._error(f"has no {key} in [{section}]")
            return default
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self._error(
                f"{key} in [{section}] is {text!r}, not a number with a decimal point"
            )
        return value

    def _error(self, cause: str) -> CalibrationError:
        return CalibrationError(f"{self._path}: {cause}")
