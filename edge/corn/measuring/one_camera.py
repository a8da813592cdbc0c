"""Traits from one camera, with each plant taken to lie flat in the picture's plane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.capture.frame import Frame
from edge.core import polylines, traits
from edge.core.traits import Missing, Value, Values
from edge.corn.depth.skeleton import Skeleton
from edge.corn.measuring.markers import find_markers, scale_at
from edge.corn.measuring.measure import LEVEL_CAMERA_UP, measure_leaves, measure_plant
from edge.corn.plants import Plant

# An angle is defined over lengths in millimetres. With no scale, they are those of such a plant.
NOMINAL_HEIGHT_MM = 2000.0
NEED_DEPTH = ("distance_mm", "azimuth_deg")


@dataclass(frozen=True)
class Scale:
    """What a user knows of it: one of these, or neither."""

    marker_mm: float | None = None
    mm_per_px: float | None = None

    @property
    def name(self) -> str | None:
        if self.marker_mm:
            return f"marker:{self.marker_mm:g}mm"
        return f"scale:{self.mm_per_px:g}mm/px" if self.mm_per_px else None


NO_SCALE = Scale()


class PicturePlane:
    def __init__(self, frame: Frame, scale: Scale) -> None:
        self._frame, self._scale = frame, scale
        self._markers = find_markers(frame.left, scale.marker_mm) if scale.marker_mm else None

    @staticmethod
    def of(frame: Frame, scale: Scale) -> "PicturePlane | None":
        """A stereo camera whose calibration has failed gets none: its season would mix both."""
        has_failed = frame.fit and frame.fit.misfit
        return None if frame.rig or has_failed else PicturePlane(frame, scale)

    def _mm_per_px(self, plant: Plant) -> Value:
        if self._markers is not None:
            return scale_at(self._markers, plant.outline.stem.px[0])
        return self._scale.mm_per_px or self._frame.no_depth

    def measure(self, plant: Plant) -> Plant:
        """Its skeleton in millimetres stays unknown, since that is in the camera's frame."""
        outline, scale = plant.outline, self._mm_per_px(plant)
        factor = traits.number(scale) or NOMINAL_HEIGHT_MM / polylines.length(outline.stem.px)
        stem, *leaves = np.pad(outline.lines_px * factor, ((0, 0), (0, 0), (0, 1)))
        flat = Skeleton(stem, tuple(leaves))
        setting = outline, flat, self._frame.size, LEVEL_CAMERA_UP

        def known(values: Values) -> Values:
            lengths = (name for name in values if name.endswith("_mm"))
            unscaled = dict.fromkeys(lengths, scale) if isinstance(scale, Missing) else {}
            deep = dict.fromkeys(values.keys() & NEED_DEPTH, self._frame.no_depth)
            return {**values, **unscaled, **deep}

        leaf_traits = tuple(map(known, measure_leaves(*setting)))
        values = known(measure_plant(*setting))
        return replace(plant, traits=values, leaf_traits=leaf_traits, is_flat=True)

    def canopy(self, plants: Sequence[Plant]) -> Values:
        """Each plant's top is its highest point, above its own root."""

        def top_mm(plant: Plant) -> Value:
            rise_px = plant.outline.stem.px[0, 1] - plant.outline.lines_px[..., 1].min()
            scale, height = self._mm_per_px(plant), plant.traits["height_mm"]
            return traits.derive(lambda mm_per_px, _: mm_per_px * rise_px, scale, height)

        if not self._scale.name:
            return {}
        tops = list(map(top_mm, plants))
        return {"canopy_height_mm": traits.quantile(tops, 0.5, Missing("no plants were seen"))}
