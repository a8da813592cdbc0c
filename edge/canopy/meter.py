"""A stereo frame in; each plot's canopy height, growth and lodging alert out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.rig import StereoRig
from edge.canopy.cloud import point_cloud
from edge.canopy.history import OUT_OF_SIGHT, CanopyHistory
from edge.canopy.plots import NOTHING_STANDS, Habit, plot_tops, points_within
from edge.canopy.soil import LAYER_MM, Soil, find_soil
from edge.capture.frame import Frame
from edge.core import clock, timing, traits
from edge.core.alerts import Alert
from edge.core.growth import NO_SEASON, growth_mm_day
from edge.core.site import Plot, Site, plot_fields
from edge.core.traits import NO_GRAVITY, Missing, Value, Values

MIN_POINTS = 500  # of a quarter of a million pixels; with fewer, the eyes do not match
SOIL_TOLERANCE_MM = 150.0  # a flat layer this far above the known soil is a closed canopy
SOIL_KEY = "soil"

NO_SOIL = Missing("the soil is hidden, and mount.height_mm is not set")


@dataclass(frozen=True)
class Canopies:
    traits: tuple[Values, ...]  # traits.CANOPY_HEIGHT, for each of the site's areas
    alerts: tuple[Alert, ...]
    state: dict[str, str]


class CanopyMeter:
    def __init__(
        self, habit: Habit, site: Site, recall: Callable[[str], str | None] | None
    ) -> None:
        """Without `recall`, each frame stands alone."""
        self._habit, self._site = habit, site
        self._keys = [f"canopy/{plot.name if plot else ''}" for plot in site.areas]
        self._soil: Soil | None = None
        self._histories: dict[str, CanopyHistory] = {}
        if recall:
            self._soil = Soil.model_validate_json(text) if (text := recall(SOIL_KEY)) else None
            for key in self._keys:
                self._histories[key] = CanopyHistory.model_validate_json(recall(key) or "{}")

    def forget_view(self) -> None:
        """The camera has moved, so the soil and the canopies are no longer where they were."""
        self._soil, self._histories = None, {key: CanopyHistory() for key in self._histories}

    def forget_soil(self) -> None:
        self._soil = None

    @timing.stage("canopy height")
    def measure(self, frame: Frame, roots_mm: Sequence[np.ndarray] = ()) -> Canopies:
        """`roots_mm` tell where the front row is, in a plot with no range of distances."""
        values, alerts = [], []
        results = self._levels_and_heights(frame, np.reshape(roots_mm, (-1, 3)))
        for plot, key, (level, height) in zip(self._site.areas, self._keys, results, strict=True):
            growth: Value = NO_SEASON
            time = frame.captured.timestamp()
            if (history := self._histories.get(key)) and clock.is_set(time):
                mm = OUT_OF_SIGHT if level is NOTHING_STANDS else traits.number(level)
                if mm is not None and (drop_mm := history.observe(time, mm, traits.number(height))):
                    alerts.append(_lodging_alert(plot, drop_mm))
                growth = growth_mm_day(history.heights)
            growth = height if isinstance(height, Missing) else growth
            values.append({"canopy_height_mm": height, "canopy_growth_mm_day": growth})
        state = {key: history.model_dump_json() for key, history in self._histories.items()}
        if state:
            state[SOIL_KEY] = self._soil.model_dump_json() if self._soil else ""
        return Canopies(tuple(values), tuple(alerts), state)

    def _levels_and_heights(self, frame: Frame, roots_mm: np.ndarray) -> list[tuple[Value, Value]]:
        """Of each plot's tops: above the camera, and above the soil."""
        rig, up = frame.rig, self._site.mount.up(frame.up)
        if rig is None or frame.right is None:
            reason = frame.no_depth
        elif up is None:
            reason = NO_GRAVITY
        elif len(points := self._cloud(frame, rig)) < MIN_POINTS:
            reason = Missing("the eyes do not match")
        else:
            soil = self._find_soil(points, up)
            if soil:
                points = points[soil.heights_mm(points) > 2 * LAYER_MM]
            results: list[tuple[Value, Value]] = []
            for plot in self._site.areas:
                if blind := frame.blind_to(plot):
                    results.append((blind, blind))
                    continue
                foliage, roots = (
                    points_within(self._habit, plot, part, rig, soil) for part in (points, roots_mm)
                )
                tops = plot_tops(self._habit, foliage, plot, rig, up, roots)
                if isinstance(tops, Missing):
                    results.append((tops, tops))
                else:
                    height = float(np.median(soil.heights_mm(tops))) if soil else NO_SOIL
                    results.append((float(np.median(tops @ up)), height))
            return results
        return [(reason, reason)] * len(self._keys)

    def _cloud(self, frame: Frame, rig: StereoRig) -> np.ndarray:
        # The cost grows with the range that is searched, so it starts little before the plots.
        starts = [
            plot.distance_mm[0] if plot and plot.distance_mm else 0 for plot in self._site.areas
        ]
        return point_cloud(
            frame.eyes(), rig.rectified, max(self._habit.nearest_mm, min(starts) / 2)
        )

    def _find_soil(self, points_mm: np.ndarray, up: np.ndarray) -> Soil | None:
        """As this frame shows it; or else as an earlier one did, or from the mount's height."""
        known, height_mm = self._soil, self._site.mount.height_mm
        if known is None and height_mm:
            known = Soil(normal=up.tolist(), camera_height_mm=height_mm)
        seen = find_soil(points_mm, up)
        if not seen or (
            known and seen.camera_height_mm < known.camera_height_mm - SOIL_TOLERANCE_MM
        ):
            return known
        if self._histories:
            self._soil = seen
        return seen


def _lodging_alert(plot: Plot | None, drop_mm: float) -> Alert:
    where = "out of sight" if drop_mm == np.inf else f"{drop_mm:.0f} mm lower"
    return Alert("lodging", f"The canopy has lain {where} for an hour", {**plot_fields(plot)})
