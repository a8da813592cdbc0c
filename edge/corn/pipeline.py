"""A frame in, measured plants out."""

from dataclasses import dataclass

import numpy as np

from edge.capture.frame import Frame
from edge.corn.measure import measure_leaves, measure_plant
from edge.corn.outline import Outline, find_plants
from edge.corn.skeleton import Skeleton, lift
from edge.inference.networks import CORN, STEREO
from edge.inference.runner import RunnerSettings, open_runner
from edge.traits import Values

NEAREST_PLANT_MM = 700.0


@dataclass(frozen=True)
class Plant:
    outline: Outline
    skeleton: Skeleton
    traits: Values
    leaf_traits: tuple[Values, ...]


class CornPipeline:
    def __init__(self, settings: RunnerSettings, up: np.ndarray | None = None) -> None:
        """`up` stands in for gravity in frames that have no IMU reading."""
        self._pose, self._stereo = open_runner(CORN, settings), open_runner(STEREO, settings)
        self._up = up
        self.backend = self._pose.backend

    def measure(self, frame: Frame) -> list[Plant]:
        """From left to right."""
        outlines = find_plants(self._pose, frame.left)
        if outlines and frame.rig and frame.right is not None:
            eyes = (frame.left, frame.right)
            skeletons = lift(self._stereo, eyes, frame.rig.rectified, outlines, NEAREST_PLANT_MM)
        else:
            skeletons = [Skeleton.unknown(outline, "no stereo calibration") for outline in outlines]
        size, up = frame.left.shape[1::-1], self._up if frame.up is None else frame.up
        return [
            Plant(outline, skeleton, measure_plant(outline, skeleton, size, up), tuple(measure_leaves(outline, skeleton, size, up)))
            for outline, skeleton in zip(outlines, skeletons, strict=True)
        ]

    def close(self) -> None:
        self._pose.close()
        self._stereo.close()
