"""A frame in, measured plants out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.capture.frame import Frame
from edge.core import timing, traits
from edge.core.choices import RunnerSettings
from edge.core.prefetch import one_ahead
from edge.core.site import Plot, Site
from edge.core.traits import Values
from edge.corn.depth.skeleton import Skeleton, lift
from edge.corn.detecting.outline import Look, Outline, start_looking
from edge.corn.measuring.measure import measure_leaves, measure_plant
from edge.inference.backends import open_runner
from edge.inference.networks import CORN, STEREO


@dataclass(frozen=True)
class Plant:
    outline: Outline
    skeleton: Skeleton
    traits: Values
    leaf_traits: tuple[Values, ...]
    plot: Plot | None


class PlantFinder:
    def __init__(self, settings: RunnerSettings, site: Site | None = None) -> None:
        self._pose, self._stereo = open_runner(CORN, settings), open_runner(STEREO, settings)
        self._site = site or Site()
        self.backend = self._pose.backend

    def start(self, frame: Frame) -> Callable[[], list[Plant]]:
        """Its result waits for the plants, from left to right, in a plot or not."""
        return partial(self._measure, frame, start_looking(self._pose, frame.left))

    def measure(self, frame: Frame) -> list[Plant]:
        return self.start(frame)()

    def outlines(self, image: np.ndarray) -> list[Outline]:
        """From one picture alone, with no depth."""
        return start_looking(self._pose, image)()

    def measure_each(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, list[Plant]]]:
        """The network starts on the next frame while this one is measured."""
        for frame, plants in one_ahead((frame, self.start(frame)) for frame in frames):
            yield frame, plants()

    @timing.stage("traits")
    def _measure(self, frame: Frame, look: Look) -> list[Plant]:
        outlines = look()
        if outlines and frame.rig and frame.right is not None:
            eyes = (frame.left, frame.right)
            skeletons = lift(self._stereo, eyes, frame.rig.rectified, outlines)
        else:
            skeletons = [Skeleton.unknown(outline, frame.no_depth.reason) for outline in outlines]
        size, up = frame.left.shape[1::-1], self._site.mount.up(frame.up)
        plants = []
        for outline, skeleton in zip(outlines, skeletons, strict=True):
            values = measure_plant(outline, skeleton, size, up)
            plot = self._site.plot_of(outline.stem.px[0], traits.number(values["distance_mm"]))
            leaves = tuple(measure_leaves(outline, skeleton, size, up))
            plants.append(Plant(outline, skeleton, values, leaves, plot))
        return plants

    def close(self) -> None:
        self._pose.close()
        self._stereo.close()
