"""A frame in, measured plants out."""

from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from calibration.rig import Eyes, RectifiedPair
from edge.capture.frame import Frame
from edge.core import timing
from edge.core.choices import RunnerSettings
from edge.core.prefetch import Workers
from edge.core.site import Plot, Site
from edge.core.traits import Missing, Values
from edge.corn.depth.front_row import find_front_row, is_crowded, pass_over_row
from edge.corn.depth.skeleton import Skeleton, lift, lift_stems
from edge.corn.depth.view import view_around
from edge.corn.detecting.outline import Outline
from edge.corn.detecting.passes import Pass, find_outlines, refine, run_pass
from edge.corn.measuring.measure import measure_leaves, measure_plant
from edge.inference.backends import open_runner
from edge.inference.networks import CORN, STEREO

# PSMNet's scales. The first nearly always serves, at an eighth of the cost of the second.
GUIDE_SCALES = (0.25, 0.5)
ROW_GUIDE_SCALE = 0.17  # a row is a wall of leaves, and this halves the planes to search at 1080p
FRAMES_AT_ONCE = 2  # one's Python runs while the other's networks and matching do
HIDDEN_LEAVES = Missing("neighbours hide some of its leaves")
NO_KNOWN_ROOTS = np.zeros((0, 3))

Found = list[tuple[Outline, Skeleton]]


@dataclass(frozen=True)
class Plant:
    outline: Outline
    skeleton: Skeleton
    traits: Values
    leaf_traits: tuple[Values, ...]
    plot: Plot | None
    is_crowded: bool = False
    is_flat: bool = False  # measured in the picture's plane


class PlantFinder:
    def __init__(self, settings: RunnerSettings, site: Site | None = None) -> None:
        workers = FRAMES_AT_ONCE if settings.overlap else 0
        self._pose, self._stereo = (open_runner(n, settings, workers) for n in (CORN, STEREO))
        self._workers = Workers("plants", workers)
        self._site = site or Site()
        self.backend = self._pose.backend

    def start(self, frame: Frame, known_roots_mm: np.ndarray) -> Future[list[Plant]]:
        return self._workers.submit(self.measure, frame, known_roots_mm)

    def outlines(self, image: np.ndarray) -> list[Outline]:
        """From one picture alone, with no depth."""
        return find_outlines(self._pose, image)

    @timing.stage("traits")
    def measure(self, frame: Frame, known_roots_mm: np.ndarray = NO_KNOWN_ROOTS) -> list[Plant]:
        """From left to right, in a plot or not. Of a crowded plot, only the front row.

        `known_roots_mm` are where plants stood before, which keeps them apart in a closed row.
        """
        first = run_pass(self._pose, frame.left)
        if frame.rig and frame.right is not None:
            found = self._with_depth(frame.eyes(), frame.rig.rectified, first, known_roots_mm)
        else:
            outlines = refine(self._pose, frame.left, first)
            found = [(outline, Skeleton(frame.no_depth)) for outline in outlines]
        size, up = frame.left.shape[1::-1], self._site.mount.up(frame.up)
        crowded = is_crowded(first.outlines)
        count = {"leaf_count": HIDDEN_LEAVES} if crowded else {}
        return [
            Plant(
                *plant,
                {**measure_plant(*plant, size, up), **count},
                tuple(measure_leaves(*plant, size, up)),
                self._plot_of(*plant),
                crowded,
            )
            for plant in sorted(found, key=lambda plant: plant[0].stem.px[0, 0])
        ]

    def _plot_of(self, outline: Outline, skeleton: Skeleton) -> Plot | None:
        stem = skeleton.stem_mm
        return self._site.plot_of(
            outline.stem.px[0], None if isinstance(stem, Missing) else stem[0, 2]
        )

    def _spaced(self, eyes: Eyes, pair: RectifiedPair, outlines: list[Outline]) -> Found:
        skeletons: dict[int, Skeleton] = {}
        waiting = list(range(len(outlines)))
        for scale in GUIDE_SCALES:
            if plants := [outlines[index] for index in waiting]:
                view = view_around(self._stereo, eyes, pair, plants, scale)
                skeletons |= zip(waiting, lift(view, plants), strict=True)
                waiting = [i for i in waiting if isinstance(skeletons[i].stem_mm, Missing)]
        return list(zip(outlines, skeletons.values(), strict=True))

    def _with_depth(
        self, eyes: Eyes, pair: RectifiedPair, first: Pass, known_roots_mm: np.ndarray
    ) -> Found:
        found, spaced_areas = [], list(self._site.areas)
        if is_crowded(first.outlines):
            view = view_around(self._stereo, eyes, pair, first.outlines, ROW_GUIDE_SCALE)
            glimpsed = list(zip(first.outlines, lift_stems(view, first.outlines), strict=True))
            for area in self._site.areas:
                if row := find_front_row(view, [p for p in glimpsed if self._plot_of(*p) is area]):
                    spaced_areas.remove(area)
                    outlines = pass_over_row(self._pose, view, row, known_roots_mm)
                    plants = list(zip(outlines, lift(view, outlines, row.disparity), strict=True))
                    found += [plant for plant in plants if self._plot_of(*plant) is area]
        if spaced_areas:
            plants = self._spaced(eyes, pair, refine(self._pose, eyes[0], first))
            found += [plant for plant in plants if self._plot_of(*plant) in [None, *spaced_areas]]
        return found

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._pose.close()
        self._stereo.close()
