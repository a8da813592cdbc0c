"""The result files of followed ears, written a window at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TextIO

import numpy as np

from edge.capture.frame import Frame
from edge.core import traits
from edge.core.errors import UserError
from edge.core.site import PLOT_FIELDS, plot_fields
from edge.core.traits import Missing
from edge.formats import mot
from edge.formats.video_writer import VideoWriter
from edge.outputs.report import marks, words
from edge.outputs.report.marks import Marks
from edge.outputs.report.overlays import Overlay
from edge.outputs.report.plots import ORIGIN_FIELDS, Layout, Origin, PlotTable, with_density
from edge.outputs.report.results import Results, Table
from edge.outputs.report.sway_charts import paths_overlay, sway_charts
from edge.wheat.analysis import PlotSway
from edge.wheat.pipeline import TRAIL_FRAMES
from edge.wheat.sway.ears import Ear
from edge.wheat.tally import Tally
from edge.wheat.tracking.trajectories import Trajectory
from edge.wheat.tracking.window import MIN_FRAMES

TRAILING = ("source", *ORIGIN_FIELDS)


@dataclass
class SwayTables:
    """Those that all videos share. Each is begun when the first video needs it."""

    results: Results
    layout: Layout
    plots: PlotTable
    with_wind: bool
    area_m2: float | None

    @cached_property
    def canopy(self) -> Table:
        return self.results.table("canopy", PLOT_FIELDS, traits.CANOPY, trailing=TRAILING)

    @cached_property
    def ears(self) -> Table:
        return self.results.table("ears", ("ear", *PLOT_FIELDS), traits.EAR, trailing=TRAILING)

    @cached_property
    def wind(self) -> Table:
        return self.results.table("wind", (*PLOT_FIELDS, "start_s", "wind_m_s", "sway_px"))


class SwayFiles(ExitStack):
    """Of one video. The names of the files that are its alone start with `folder`."""

    def __init__(
        self,
        tables: SwayTables,
        source: str,
        folder: str,
        plot: bool,
        frames: Iterator[Frame] | None,
    ) -> None:
        """`frames` reads the recording again for the trails, which are final only now."""
        super().__init__()
        self._tables, self._results, self._folder = tables, tables.results, folder
        self._plot, self._frames, self._origin = plot, frames, Origin(source)
        self.tally = Tally(list(tables.layout.site.areas))
        self._millimetres: TextIO | None = None
        self._video: VideoWriter | None = None

    def _open(self, name: str) -> TextIO:
        return self._results.open(self._folder + name, until=self)

    @cached_property
    def _tracks(self) -> TextIO:
        return self._open("tracks.txt")

    def add(self, plots: Sequence[PlotSway], origin: Origin, quarter_turns: int = 0) -> None:
        is_first, numbers = not self.tally.frames, plots[0].frame_numbers
        if is_first:
            self._origin = replace(origin, source=self._origin.source)
        ears, times_s = self.tally.add(plots), plots[0].start_s + plots[0].times_s
        mot.write_tracks(self._tracks, ears, numbers)
        self._write_millimetres(ears, times_s)
        name = self._tables.layout.short_name(self._origin.source)
        if is_first and not self._results.figures:
            self._results.figures += sway_charts(name, plots, ears)
        counts = [(plot_fields(sway.plot)["plot"], sway.traits["ears"]) for sway in plots]
        uncounted, site = [ear.trajectory for ear in plots[0].uncounted], self._tables.layout.site
        caption = words.tally("ear", counts, len(uncounted))
        if self._frames:
            wanted = set(numbers.tolist())
            frames = (f.turned_to(quarter_turns) for f in self._frames if f.number in wanted)
            if middle := self._draw_trails(ears, uncounted, times_s, frames):
                self._results.show(name, middle, f"over {np.ptp(times_s):.0f} s, {caption}")
        elif self._plot and is_first and (paths := paths_overlay(ears, uncounted, site.plots)):
            self._results.show(name, paths, f"the paths of {caption}")
        if self._plot and is_first:
            from edge.outputs.report.figures import sway_figure  # matplotlib is slow to import

            self._results.save_picture(f"{self._folder}sway.png", sway_figure(plots, ears))

    def _write_millimetres(self, ears: dict[int, Ear], times_s: np.ndarray) -> None:
        for number, ear in ears.items():
            if ear.points_mm is None:
                continue
            if not self._millimetres:
                self._millimetres = self._open("trajectories_mm.csv")
                self._millimetres.write("ear,time_s,x_mm,y_mm,z_mm\n")
            rows = np.c_[times_s, ear.points_mm][ear.trajectory.is_known]
            np.savetxt(self._millimetres, rows, f"{number},%.3f,%.1f,%.1f,%.1f")

    def _draw_trails(
        self,
        ears: dict[int, Ear],
        uncounted: list[Trajectory],
        times_s: np.ndarray,
        frames: Iterator[Frame],
    ) -> Overlay | None:
        """Gives the middle frame of the first window."""
        shown, middle = -1 if self._video else len(times_s) // 2, None
        plots: Marks | None = None
        if not self._video:
            fps = (len(times_s) - 1) / np.ptp(times_s)
            self._video = VideoWriter(self._results.place(f"{self._folder}trails.mp4"), fps)
            self.enter_context(closing(self._video))
        paths = np.array([ear.trajectory.picture_px for ear in ears.values()])
        known = np.array([ear.trajectory.is_known for ear in ears.values()])
        back = np.zeros(len(ears), int)
        for index, (time_s, frame) in enumerate(zip(times_s, frames, strict=False)):
            drawn = plots = plots or marks.of_plots(self._tables.layout.site.plots, frame.size)
            if seen := [ear for ear in uncounted if ear.is_known[index]]:
                centres = [ear.picture_px[index] for ear in seen]
                drawn += marks.of_uncounted(centres, [ear.track.size_px for ear in seen])
            if ears:
                # A trail starts where its ear came back into view.
                back = np.where(known[:, index], back, index + 1)
                now = np.flatnonzero(known[:, index])
                recent = np.maximum(np.arange(index + 1 - TRAIL_FRAMES, index + 1), back[now, None])
                drawn += marks.of_trails(np.array(list(ears))[now], paths[now[:, None], recent])
            overlay = Overlay(frame.left, drawn)
            middle = overlay if index == shown else middle
            self._video.add(time_s, overlay.lettered())
        return middle

    def finish(self) -> None:
        tables, tally, origin = self._tables, self.tally, self._origin
        if not tally.frames:
            reason = f"following ears needs at least {MIN_FRAMES} usable frames"
            tables.plots.add(origin, [], Missing(reason))
            raise UserError(f"{origin.source}: {reason}")
        canopies = [with_density(tally.canopy(area), tables.area_m2) for area in tally.plots]
        tables.plots.add(origin, canopies)
        summaries = []
        for area, values in zip(tally.plots, canopies, strict=True):
            entry = tables.layout.entry(origin.source, area.plot)
            summaries.append(entry.fields | traits.as_fields(traits.CANOPY, values))
            tables.canopy.add(origin.fields | summaries[-1])
        ears = tables.ears
        for ear in tally.ears:
            labels = tables.layout.labels(origin, ear.plot)
            ears.add({"ear": ear.number, **labels, **traits.as_fields(traits.EAR, ear.traits)})
        for area in tally.plots if tables.with_wind else ():
            stretches, entry = tables.wind, tables.layout.entry(origin.source, area.plot)
            for stretch in area.stretches:
                rounded = {name: round(value, 2) for name, value in asdict(stretch).items()}
                stretches.add(entry.fields | rounded)
        is_counted = any(summary["ears"] is not None for summary in summaries)
        several = {"ears": len(tally.ears) if is_counted else None, "plots": summaries}
        summary = summaries[0] if len(summaries) == 1 else several
        json.dump(origin.fields | summary, self._open("summary.json"), indent=2)
