"""Corn labels: the stems and leaves of a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge.core.polylines import arc_lengths, nearest, points_at, resample
from edge.corn.detecting import keypoints
from models.scenes.corn import CornPlant
from models.scenes.raster import Camera

LINE_POINTS = 45  # every fourth is one of an organ's twelve curve points


@dataclass(frozen=True)
class Organs:
    """In pixels, one row per stem or leaf."""

    is_leaf: np.ndarray
    lines: np.ndarray  # (organs, LINE_POINTS, 2); only a guess where `is_traced` is false
    points: np.ndarray  # (organs, POINT_COUNT, 2); NaN where the organ has no such point
    ears: np.ndarray  # (ears, 2, 2): joint and tip
    # (tassels, 2, 2): the stem at the flag leaf's collar, and its top
    tassels: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))

    def __len__(self) -> int:
        return len(self.is_leaf)

    @property
    def is_traced(self) -> np.ndarray:
        return np.isfinite(self.points[:, keypoints.INNER[0], 0])

    def moved(self, matrix: np.ndarray) -> "Organs":
        places = (self.lines, self.points, self.ears, self.tassels)
        return Organs(self.is_leaf, *(xy @ matrix[:, :2].T + matrix[:, 2] for xy in places))

    @staticmethod
    def concatenate(parts: Sequence["Organs"]) -> "Organs":
        columns = zip(*(vars(part).values() for part in (NO_ORGANS, *parts)), strict=True)
        return Organs(*map(np.concatenate, columns))

    @staticmethod
    def along(is_leaf: np.ndarray, curves: Sequence[np.ndarray]) -> "Organs":
        """With the points that follow from the curves alone."""
        lines = np.array([resample(curve, LINE_POINTS) for curve in curves])
        lines = lines.reshape(-1, LINE_POINTS, 2)
        points = np.full((len(curves), keypoints.POINT_COUNT, 2), np.nan)
        for row, line, leaf in zip(points, lines, is_leaf, strict=True):
            row[keypoints.LEAF_CURVE if leaf else keypoints.STEM_CURVE] = line[::4]
        return Organs(is_leaf, lines, points, NO_ORGANS.ears)


NO_ORGANS = Organs(
    np.zeros(0, bool),
    *(np.zeros((0, count, 2)) for count in (LINE_POINTS, keypoints.POINT_COUNT, 2)),
)


@dataclass(frozen=True)
class CornPicture:
    image: np.ndarray
    organs: Organs
    hidden: np.ndarray | None = None  # (organs, LINE_POINTS); known only for rendered pictures
    unsure_stems: Sequence[np.ndarray] = ()  # lines that are neither labels nor background


def angle_and_highest(midrib: np.ndarray) -> np.ndarray:
    """The paper's two points on a midrib whose y runs down."""
    rise = arc_lengths(midrib)[midrib[:, 1].argmin()]
    return points_at(midrib, np.array([rise / 4, rise]))


def label(plant: CornPlant, camera: Camera) -> Organs:
    curves = [camera.project(curve) for curve in (plant.stem_mm, *plant.midribs_mm)]
    organs = Organs.along(np.arange(len(curves)) > 0, curves)
    if plant.ear_mm is not None:
        organs.points[0, keypoints.EAR] = camera.project(plant.ear_mm)
    for leaf, midrib in zip(organs.points[1:], plant.midribs_mm, strict=True):
        leaf[[keypoints.ANGLE_POINT, keypoints.HIGHEST]] = camera.project(angle_and_highest(midrib))
    ears = camera.project(np.array([axis[[0, -1]] for axis in plant.ear_axes_mm]).reshape(-1, 2, 3))
    stem = plant.stem_mm
    above_flag = [points_at(stem, nearest(stem, plant.midribs_mm[-1][0])[0]), stem[-1]]
    tassels = camera.project(np.array([above_flag]))[: plant.has_tassel]
    return Organs(organs.is_leaf, organs.lines, organs.points, ears, tassels)
