"""The one table of traits, which names the fields of messages and the columns of files."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Missing:
    """Stands in for a value that could not be measured."""

    reason: str


NO_GRAVITY = Missing("gravity is not known")

Value = float | Missing
Values = Mapping[str, Value]


@dataclass(frozen=True)
class Trait:
    name: str
    unit: str
    decimals: int
    definition: str
    ontology: str = ""  # a Crop Ontology trait id

    @property
    def label(self) -> str:
        """The name for people, without its unit."""
        return (
            re.sub(r"_(mm_day|m_s|px_s|mm|px|hz|deg|s)$", "", self.name)
            .replace("_", " ")
            .capitalize()
        )


PLANT = (
    Trait(
        "height_mm",
        "mm",
        0,
        "Along the stem's axis from the root to the top, "
        "which is the tassel's tip once there is one",
        "CO_322:0000994",
    ),
    Trait(
        "ear_height_mm",
        "mm",
        0,
        "Along the stem's axis from the root to where the uppermost ear joins",
        "CO_322:0000017",
    ),
    Trait("ear_ratio", "", 3, "Ear height over height", "CO_322:0000020"),
    Trait(
        "flag_leaf_height_mm",
        "mm",
        0,
        "Along the stem's axis from the root to the collar of the last leaf below the tassel",
        "CO_322:0000997",
    ),
    Trait("tassel", "", 0, "1 if the plant has a tassel, and 0 if it has none yet"),
    Trait(
        "leaf_count", "", 0, "Leaves seen on the plant; not counted where plants crowd each other"
    ),
    Trait("lean_deg", "°", 1, "Between the vertical and the line from root to top"),
    Trait("distance_mm", "mm", 0, "From the left camera to the root, along its optical axis"),
    Trait("paper_height_mm", "mm", 0, "Straight segments through root, collars, ear and top"),
)
GROWTH = (
    Trait("growth_mm_day", "mm/day", 1, "Robust slope of the height over the last three days"),
)
CANOPY_HEIGHT = (
    Trait(
        "canopy_height_mm",
        "mm",
        0,
        "Median height above the soil of the tops of the plot's plants; from the side, of its "
        "front row",
    ),
    Trait(
        "canopy_growth_mm_day",
        "mm/day",
        1,
        "Robust slope of the canopy's height over the last three days",
    ),
)
MEDIAN_OVER_PLANTS = (
    "height_mm",
    "ear_height_mm",
    "flag_leaf_height_mm",
    "leaf_count",
    "growth_mm_day",
)
CORN_PLOT = (
    Trait("plants", "", 0, "Plants seen"),
    Trait("tasselled_share", "", 2, "Of the plants whose tops are seen, the share with a tassel"),
    *CANOPY_HEIGHT,
    *(
        replace(
            trait,
            name=f"median_{trait.name}",
            definition=f"Median of the plants' {trait.label.lower()}",
        )
        for trait in PLANT + GROWTH
        if trait.name in MEDIAN_OVER_PLANTS
    ),
)
LEAF = (
    Trait("length_mm", "mm", 0, "Along the midrib from collar to tip", "CO_322:0000025"),
    Trait(
        "angle_deg",
        "°",
        1,
        "At the collar, between the stem's direction over the next 15 cm and the midrib point a "
        "quarter of the way along to its highest point, at least 5 cm out",
    ),
    Trait(
        "azimuth_deg",
        "°",
        0,
        "Where the first half of the leaf points, seen from above: 0 to the camera's right, "
        "90 away from it",
    ),
    Trait("collar_height_mm", "mm", 0, "Along the stem's axis from the root to the collar"),
    Trait(
        "paper_length_mm",
        "mm",
        0,
        "Straight segments through collar, angle point, highest point and tip",
    ),
    Trait(
        "paper_angle_deg",
        "°",
        1,
        "At the collar, between the angle point and the next collar above, or the top",
    ),
)
EAR = (
    Trait(
        "frequency_hz",
        "Hz",
        3,
        "Natural frequency of the damped oscillator that best fits the spectrum of the ear's sway",
    ),
    Trait("frequency_error_hz", "Hz", 3, "Standard error of that frequency"),
    Trait("damping_ratio", "", 3, "Damping ratio of that oscillator"),
    Trait("damping_error", "", 3, "Standard error of that ratio"),
    Trait(
        "amplitude_px",
        "px",
        1,
        "Root mean square distance from the mean position, with detector jitter removed",
    ),
    Trait(
        "direction_deg",
        "°",
        0,
        "Main axis of the sway in the picture: 0 is horizontal, 90 vertical, rising anticlockwise",
    ),
    Trait("path_length_px", "px", 0, "Distance travelled along the smoothed track"),
    Trait("speed_px_s", "px/s", 1, "Path length over the time followed"),
    Trait("swing_s", "s", 2, "Median time from one end of a swing to the other"),
    Trait("amplitude_mm", "mm", 1, "The amplitude in three dimensions"),
    Trait("speed_mm_s", "mm/s", 0, "The speed in three dimensions"),
    Trait(
        "distance_mm",
        "mm",
        0,
        "From the left camera to the ear's mean position, along its optical axis",
    ),
    Trait("height_mm", "mm", 0, "Of the ear's mean position above the soil"),
    Trait("x_px", "px", 1, "Mean position from the left"),
    Trait("y_px", "px", 1, "Mean position from the top"),
    Trait("seen_s", "s", 1, "Time for which the ear was seen"),
)
SPREAD_OVER_EARS = (
    "frequency_hz",
    "damping_ratio",
    "amplitude_px",
    "path_length_px",
    "speed_px_s",
    "swing_s",
    "amplitude_mm",
    "height_mm",
)
QUANTILES = {
    "median": (0.5, "Median"),
    "p10": (0.1, "10th percentile"),
    "p90": (0.9, "90th percentile"),
}
EARS_PER_M2 = Trait(
    "ears_per_m2", "1/m²", 0, "Ears over the area in view at their height", "CO_321:0000166"
)
CAMERA = (
    Trait(
        "camera_motion_px",
        "px",
        1,
        "Root mean square of the camera's own sway at the picture's centre, "
        "which is taken out of every path",
    ),
    Trait("camera_roll_deg", "°", 2, "Root mean square of its roll"),
    Trait("camera_frequency_hz", "Hz", 2, "The strongest frequency in its motion"),
)
CANOPY = (
    Trait("ears", "", 0, "Ears followed, each counted once"),
    Trait("ears_with_frequency", "", 0, "Ears that have a frequency"),
    *(
        replace(
            trait,
            name=f"{prefix}_{trait.name}",
            definition=f"{label} of the ears' {trait.label.lower()}",
        )
        for trait in EAR
        if trait.name in SPREAD_OVER_EARS
        for prefix, (_, label) in QUANTILES.items()
    ),
    Trait("damping_error", "", 3, "Standard error of the median damping ratio"),
    Trait("direction_deg", "°", 0, "Mean of the ears' main axes"),
    Trait(
        "canopy_frequency_hz",
        "Hz",
        3,
        "Usual frequency at which patches of optical flow move fastest; needs no detector",
    ),
    EARS_PER_M2,
    Trait(
        "wind_m_s", "m/s", 2, "Mean over five-second stretches of the root mean square wind speed"
    ),
    Trait(
        "sway_per_wind_px",
        "px s²/m²",
        3,
        "Sway over squared wind speed, fitted through zero to five-second stretches",
    ),
    Trait("sway_per_wind_mm", "mm s²/m²", 3, "The same in millimetres"),
    Trait(
        "lodging_index", "", 3, "A screening index, not validated in the field; higher is weaker"
    ),
    *CAMERA,
    Trait("duration_s", "s", 1, "From the first frame to the last"),
    Trait("frames", "", 0, "Frames analysed"),
    *CANOPY_HEIGHT,
)
EAR_COUNT = (Trait("ears", "", 0, "Ears found in the photo"), CANOPY_HEIGHT[0])
WHEAT_PHOTO = (*EAR_COUNT, EARS_PER_M2)
GROWTH_CURVE = (
    Trait("final_height_mm", "mm", 0, "Where the daily heights level off, before any lodging"),
    Trait("fastest_growth_mm_day", "mm/day", 1, "Growth over the fastest week"),
    Trait("fastest_growth_date", "date", 0, "The middle of that week"),
)
CORN_SEASON = (
    *GROWTH_CURVE,
    Trait("leaves_per_day", "1/day", 3, "Slope of the leaves seen, while their number rises"),
    Trait("half_tasselling_date", "date", 0, "When half of the plants seen show a tassel"),
)
WHEAT_SEASON = (
    *GROWTH_CURVE,
    Trait("half_heading_date", "date", 0, "When half of the final number of ears can be seen"),
)


def named(table: Sequence[Trait], names: Sequence[str]) -> list[Trait]:
    """Those that the table has, in the order of the names."""
    return [trait for name in names for trait in table if trait.name == name]


def derive(formula: Callable[..., Value], *values: Value) -> Value:
    """The formula's result, or the first reason why one of its arguments is missing."""
    return next((value for value in values if isinstance(value, Missing)), None) or formula(*values)


def quantile(values: Sequence[Value], share: float, if_none: Missing) -> Value:
    """Of the values that were measured. When none was, the commonest reason."""
    if numbers := [value for value in values if not isinstance(value, Missing)]:
        return float(np.quantile(numbers, share))
    return max(dict.fromkeys(values), key=values.count, default=if_none)


def all_missing(table: tuple[Trait, ...], missing: Missing) -> dict[str, Value]:
    return dict.fromkeys((trait.name for trait in table), missing)


def as_fields(table: tuple[Trait, ...], values: Values) -> dict[str, Any]:
    """Rounded numbers or None, and under "missing" the reason for each None."""
    fields: dict[str, Any] = {}
    reasons = {}
    for trait in table:
        value = values[trait.name]
        if isinstance(value, Missing):
            fields[trait.name], reasons[trait.name] = None, value.reason
        else:
            fields[trait.name] = round(float(value), trait.decimals or None)
    return fields | {"missing": reasons}


def from_fields(table: tuple[Trait, ...], fields: Mapping[str, Any]) -> dict[str, Value]:
    """The reverse of as_fields. A message from an earlier version may lack a newer trait."""
    return {
        name: Missing(fields["missing"][name]) if fields[name] is None else fields[name]
        for trait in table
        if (name := trait.name) in fields
    }


def number(value: Value) -> float | None:
    return None if isinstance(value, Missing) else float(value)
