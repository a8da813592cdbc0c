"""Half of the interval that holds nine errors in ten. docs/research.md gives its coverage."""

import math
import statistics

from edge.corn.plants import Plant

NINETY_PERCENT = 1.645  # standard deviations
# What more frames cannot average away, on rendered plants: a fixed part, and a share of the value.
BASE_ERROR = {
    "height_mm": (0, 0.03), "paper_height_mm": (0, 0.035), "distance_mm": (0, 0.01),
    "ear_height_mm": (30, 0.04), "ear_ratio": (0.03, 0), "leaf_count": (2, 0), "lean_deg": (1.2, 0),
    "flag_leaf_height_mm": (30, 0.04), "tassel": (0, 0),
    "length_mm": (80, 0), "paper_length_mm": (80, 0), "collar_height_mm": (55, 0),
    "angle_deg": (13, 0), "paper_angle_deg": (22, 0), "azimuth_deg": (10, 0),
}  # fmt: skip
CROWDED_WIDENING = 2.0  # of those, as measured on rendered plots
# What one camera's missing dimension adds.
FLATTENING_ERROR = {
    "height_mm": (0, 0.03), "paper_height_mm": (0, 0.03), "flag_leaf_height_mm": (0, 0.03),
    "ear_height_mm": (0, 0.03), "collar_height_mm": (0, 0.03), "lean_deg": (6, 0),
    "length_mm": (0, 0.25), "paper_length_mm": (0, 0.25),
    "angle_deg": (15, 0), "paper_angle_deg": (15, 0),
}  # fmt: skip


def uncertainty_of(name: str, values: list[float], plant: Plant) -> float:
    """`values` are one trait of this plant or of one of its leaves, from each frame."""
    count, size = len(values), abs(statistics.median(values))
    base, flattening = (
        fixed + share * size
        for fixed, share in (BASE_ERROR[name], FLATTENING_ERROR.get(name, (0, 0)))
    )
    scatter = math.dist(values, [statistics.fmean(values)] * count)
    return math.hypot(
        base * (CROWDED_WIDENING if plant.is_crowded else 1),
        flattening * plant.is_flat,
        NINETY_PERCENT * scatter / math.sqrt(count * max(count - 1, 1)),
    )
