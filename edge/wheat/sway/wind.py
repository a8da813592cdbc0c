"""Sway against wind speed, and the lodging screening index. docs/wheat.md derives both."""

from dataclasses import dataclass

import numpy as np

from edge.core.traits import Missing, Value
from edge.wheat.sway.ears import Ear

STRETCH_S = 5.0  # several swings, and shorter than most lulls
MIN_REACH_S = 60.0  # stations commonly log once a minute
MIN_WIND_M_S = 0.2  # a cup anemometer stalls below this
REFERENCE_WIND_M_S = 10.0  # the index is defined at this speed
GRAVITY_MM_S2 = 9810.0


@dataclass(frozen=True)
class Wind:
    times_s: np.ndarray  # rising, from the window's first frame
    speeds_m_s: np.ndarray
    reach_s: float = MIN_REACH_S  # how long before and after it a reading holds

    def after(self, start_s: float) -> "Wind":
        return Wind(self.times_s - start_s, self.speeds_m_s, self.reach_s)


@dataclass(frozen=True)
class Stretch:
    start_s: float
    wind_m_s: float
    sway_px: float


def stretches(wind: Wind, ears: list[Ear], times_s: np.ndarray) -> list[Stretch]:
    """Root mean square wind and median sway, of stretches with a reading and known paths."""
    if not ears or not len(wind.times_s):
        return []
    elapsed = times_s - times_s[0]
    speeds = np.interp(elapsed, wind.times_s, wind.speeds_m_s)
    paths = np.array([ear.trajectory.centres_px for ear in ears])
    known = np.array([ear.trajectory.is_known for ear in ears])
    found, count = [], np.clip(round(elapsed[-1] / STRETCH_S), 1, len(elapsed))
    for frames in np.array_split(np.arange(len(elapsed)), count):
        followed = np.ix_(known[:, frames].mean(1) > 0.5, frames)
        if followed[0].size and np.abs(wind.times_s - elapsed[frames].mean()).min() <= wind.reach_s:
            variances = paths[followed].var(1, where=known[followed][..., None]).sum(1)
            speed, sway = np.sqrt(np.mean(speeds[frames] ** 2)), np.median(np.sqrt(variances))
            found.append(Stretch(float(elapsed[frames[0]]), float(speed), float(sway)))
    return found


def wind_traits(found: list[Stretch], no_readings: Missing) -> dict[str, Value]:
    if not found:
        return {"wind_m_s": no_readings, "sway_per_wind_px": no_readings}
    speeds, sways = np.array([(stretch.wind_m_s, stretch.sway_px) for stretch in found]).T
    if speeds.mean() < MIN_WIND_M_S:
        return {"wind_m_s": speeds.mean(), "sway_per_wind_px": Missing("too little wind")}
    return {"wind_m_s": speeds.mean(), "sway_per_wind_px": sways @ speeds**2 / (speeds**4).sum()}


def lodging_index(sway_per_wind_mm: float, frequency_hz: float, height_mm: float) -> Value:
    if height_mm <= 0:
        return Missing("the ears lie below the configured soil level")
    tilt = sway_per_wind_mm * REFERENCE_WIND_M_S**2 / height_mm
    return tilt * (1 + GRAVITY_MM_S2 / ((2 * np.pi * frequency_hz) ** 2 * height_mm))
