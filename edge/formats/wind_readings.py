"""Wind speeds as stations give them, in a log or over MQTT: their units, gaps and spikes."""

import re

import numpy as np
from scipy.ndimage import median_filter

from edge.core.choices import WindUnit
from edge.formats.tables import column_name
from edge.wheat.sway.wind import MIN_REACH_S, Wind

# Each unit in metres a second, and its spellings once `column_name` has made them plain.
UNITS = {
    WindUnit.m_s: (1.0, r"(?<![a-z])(m|met(er|re)s?)_?(p|per_)?s(ec|econds?)?(_1)?"),
    WindUnit.km_h: (1 / 3.6, r"(km|kilomet(er|re)s?)_?(p|per_)?h(r|our)?(_1)?|kph"),
    WindUnit.mph: (0.44704, r"mph|(?<![a-z])mi(les?)?_(per_)?h(r|our)?"),
    WindUnit.knots: (1852 / 3600, r"knots?|(?<![a-z])(kn|kts?)"),
    WindUnit.ft_s: (0.3048, r"(?<![a-z])((ft|feet)_(per_)?s(ec|econd)?|fps)"),
}
SPELLINGS = {unit: re.compile(f"(?:{words})(?![a-z])") for unit, (_, words) in UNITS.items()}
READING = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(\D*(?:-1)?)", re.I)

MAX_WIND_M_S = 60.0  # no stand survives more, and loggers mark gaps with such values as 7999
GAP_MARKS = (99.9, 99.99)  # the other marks are impossible in every unit
# A gust seldom reaches 2.5 times the wind around it, unless that is very light.
SPIKE_RATIO, SPIKE_MARGIN_M_S, SPIKE_NEIGHBOURS = 2.5, 8.0, 7
MAX_INTERVAL_S = 16 * 60.0  # stations log at up to 15 minutes, and not always on time


def unit_in(text: str) -> WindUnit | None:
    name = column_name(text.replace("⁻¹", "-1"))
    return next((unit for unit, spelling in SPELLINGS.items() if spelling.search(name)), None)


def without_unit(name: str) -> str:
    for spelling in SPELLINGS.values():
        name = spelling.sub("", name)
    return name


def parse_reading(text: str) -> tuple[float, WindUnit | None]:
    """A number with either decimal mark, and the unit after it if any. Raises ValueError."""
    found = READING.fullmatch(text.strip().replace("\u2212", "-"))
    unit = unit_in(found[2]) if found and found[2] else None
    if not found or (found[2] and not unit):
        raise ValueError(text)
    return float(found[1].replace(",", ".")), unit


def in_m_s(value: float, unit: WindUnit) -> float | None:
    """None for what cannot be a wind speed."""
    speed = value * UNITS[unit][0]
    return speed if 0 <= speed <= MAX_WIND_M_S and value not in GAP_MARKS else None


def as_wind(readings: list[tuple[float, float]]) -> Wind:
    """From times and speeds in any order. Spikes are left out."""
    times_s, speeds = np.array(sorted(readings)).reshape(-1, 2).T
    if len(speeds) < 2:
        return Wind(times_s, speeds)
    steps_s = np.diff(np.unique(times_s))
    # A low quantile, because gaps lengthen some steps.
    interval_s = np.sort(steps_s)[len(steps_s) // 4] if len(steps_s) else 0.0
    reach_s = max(interval_s if interval_s <= MAX_INTERVAL_S else 0.0, MIN_REACH_S)
    around = median_filter(speeds, SPIKE_NEIGHBOURS, mode="mirror")
    if len(speeds) < SPIKE_NEIGHBOURS:
        around[:] = np.sort(speeds)[(len(speeds) - 1) // 2]
    kept = speeds <= SPIKE_RATIO * around + SPIKE_MARGIN_M_S
    return Wind(times_s[kept], speeds[kept], float(reach_s))
