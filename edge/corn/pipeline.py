"""Frames in; for each photo or burst, its plants and their plots out."""

import statistics
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from edge.canopy.plots import CORN
from edge.capture.frame import Frame
from edge.core import traits
from edge.core.site import Plot
from edge.core.traits import Missing, Value, Values
from edge.corn.history import UNKNOWN_PLANT, Identity, PlantHistory
from edge.corn.measuring.burst import Burst, MeasuredPlant, fuse
from edge.corn.measuring.one_camera import NO_SCALE, PicturePlane, Scale
from edge.corn.plants import FRAMES_AT_ONCE, NO_KNOWN_ROOTS, Plant, PlantFinder
from edge.corn.upright import Upright
from edge.inference import networks
from edge.pipeline.base import BLANK, Pipeline, Setup
from edge.pipeline.provenance import Provenance
from edge.pipeline.sink import Measurement, Sink, View

BURST_SPACING_S = 0.2  # closer frames share their errors
CANDIDATES_PER_FRAME = 2  # so that the half with most motion can be left out
PREVIEW_EVERY_S = 1.0  # enough for aiming
HISTORY_KEY = "plants"


@dataclass(frozen=True)
class PlantsView(View):
    plants: tuple[Plant, ...]  # with those that are rooted in no plot


@dataclass(frozen=True, kw_only=True)
class CornMeasurement(Measurement):
    plants: tuple[tuple[MeasuredPlant, Identity], ...]  # from left to right
    plots: tuple[tuple[Plot | None, Values], ...]  # traits.CORN_PLOT of each
    uncounted: tuple[Plant, ...] = ()  # rooted in no plot


def _plot_traits(in_plot: list[tuple[Plant, Identity]]) -> Values:
    plants = [{**plant.traits, "growth_mm_day": known.growth_mm_day} for plant, known in in_plot]
    values: dict[str, Value] = {"plants": len(plants)}
    for name in traits.MEDIAN_OVER_PLANTS:
        column = [plant[name] for plant in plants]
        values[f"median_{name}"] = traits.quantile(column, 0.5, Missing("no plants were seen"))
    tassels = [plant["tassel"] for plant in plants if not isinstance(plant["tassel"], Missing)]
    values["tasselled_share"] = statistics.fmean(tassels) if tassels else Missing("no top was seen")
    return values


class CornPipeline(Pipeline):
    networks = (networks.CORN, networks.STEREO)
    habit = CORN

    def __init__(
        self, setup: Setup, sink: Sink, burst_frames: int | None = None, scale: Scale = NO_SCALE
    ) -> None:
        """Without `burst_frames`, each frame of a video is measured alone, as a photo is."""
        super().__init__(setup, sink)
        self._finder = PlantFinder(setup.runners, setup.site)
        self.backend, self._scale = self._finder.backend, scale
        self._upright = Upright(setup.site.mount, self._finder.outlines)
        self._history = (
            PlantHistory.model_validate_json(setup.recall(HISTORY_KEY) or "{}")
            if setup.recall
            else None
        )
        self._burst = Burst(burst_frames) if burst_frames else None
        self._waiting: deque[tuple[Frame, Future[list[Plant]]]] = deque()
        self._previewed_at = 0.0

    @property
    def _known_roots_mm(self) -> np.ndarray:
        return self._history.roots_mm if self._history else NO_KNOWN_ROOTS

    def try_network(self) -> None:
        self._finder.measure(BLANK)

    def _gather(self, frame: Frame) -> bool:
        burst, frame = self._burst, self._upright.turn(frame)
        if burst is None or frame.time_s is None:
            self._waiting.append((frame, self._finder.start(frame, self._known_roots_mm)))
            self._catch_up(FRAMES_AT_ONCE if self._setup.batch else 0)
            return True
        if burst.last is None or frame.time_s - (burst.last.time_s or 0) >= BURST_SPACING_S:
            burst.offer(frame)
        complete = burst.offered >= CANDIDATES_PER_FRAME * burst.size
        if complete:
            self._finish()
        return complete

    def _preview(self, frame: Frame) -> None:
        if time.monotonic() - self._previewed_at >= PREVIEW_EVERY_S:
            self._previewed_at = time.monotonic()
            frame, (plants,) = self._measure([self._upright.turn(frame)])
            self._sink.saw(PlantsView(frame, tuple(plants)))

    def _reject(self, frame: Frame, fault: str) -> None:
        self._catch_up()
        super()._reject(frame, fault)

    def _catch_up(self, frames_left: int = 0) -> None:
        while len(self._waiting) > frames_left:
            frame, plants = self._waiting.popleft()
            self._conclude(*self._measure([frame], [plants.result()]))

    def _finish(self) -> None:
        self._catch_up()
        if self._burst and (frames := self._burst.stillest()):
            self._burst = Burst(self._burst.size)
            self._conclude(*self._measure(frames))

    def _measure(
        self, frames: list[Frame], found: list[list[Plant]] | None = None
    ) -> tuple[Frame, list[list[Plant]]]:
        """The first frame and the plants of each, found again if the frames were not upright."""
        if found is None:
            started = [self._finder.start(frame, self._known_roots_mm) for frame in frames]
            found = [plants.result() for plants in started]
        turns = self._upright.quarter_turns(frames[0], [plant.outline for plant in found[0]])
        if all(frame.quarter_turns == turns for frame in frames):
            return frames[0], found
        return self._measure([frame.turned_to(turns) for frame in frames])

    def _conclude(self, frame: Frame, plants_by_frame: list[list[Plant]]) -> None:
        counts, plane = self._setup.site.counts, PicturePlane.of(frame, self._scale)
        if plane:
            plants_by_frame = [list(map(plane.measure, plants)) for plants in plants_by_frame]
        uncounted = tuple(plant for plant in plants_by_frame[0] if not counts(plant.plot))
        measured = fuse([[p for p in plants if counts(p.plot)] for plants in plants_by_frame])
        plants = [fused.plant for fused in measured]
        if self._history:
            identities = self._history.observe(frame.captured.timestamp(), plants)
            state = {HISTORY_KEY: self._history.model_dump_json()}
        else:
            identities, state = [UNKNOWN_PLANT] * len(plants), {}
        stems = [plant.skeleton.stem_mm for plant in plants]
        canopies = self._canopy.measure(frame, [s[0] for s in stems if not isinstance(s, Missing)])
        plots = []
        for plot, canopy in zip(self._setup.site.areas, canopies.traits, strict=True):
            in_plot = [
                (p, known) for p, known in zip(plants, identities, strict=True) if p.plot is plot
            ]
            flat = plane.canopy([plant for plant, _ in in_plot]) if plane else {}
            plots.append(
                (plot, frame.unless_blind(plot, {**_plot_traits(in_plot), **canopy, **flat}))
            )
        self._sink.saw(PlantsView(frame, (*plants, *uncounted)))
        self._deliver(
            CornMeasurement(
                frame=frame,
                scores=[o.confidence for p in plants for o in p.outline.organs],
                alerts=(
                    *(alert for known in identities for alert in known.alerts),
                    *canopies.alerts,
                ),
                state=state | canopies.state,
                plants=tuple(zip(measured, identities, strict=True)),
                plots=tuple(plots),
                uncounted=uncounted,
                provenance=Provenance(calibration=self._scale.name if plane else None),
            )
        )

    def close(self) -> None:
        self._finder.close()
