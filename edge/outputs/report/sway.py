"""The result files of followed ears, written a window at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TextIO

import numpy as np

from edge.capture.frame import Frame
from edge.core import traits
from edge.core.site import PLOT_FIELDS, Site, plot_fields
from edge.formats import mot
from edge.formats.video_writer import VideoWriter
from edge.outputs.report import overlays
from edge.outputs.report.plots import PlotTable
from edge.outputs.report.results import Results
from edge.wheat.analysis import PlotSway
from edge.wheat.pipeline import TRAIL_FRAMES
from edge.wheat.sway.ears import Ear
from edge.wheat.tally import Tally


class SwayFiles:
    def __init__(
        self, results: Results, site: Site, plot: bool, frames: Iterator[Frame] | None
    ) -> None:
        """`frames` reads the recording again for the trails, which are final only now."""
        self._results, self._plot, self._frames = results, plot, frames
        self.tally = Tally(list(site.areas))
        self._tracks = results.open("tracks.txt")
        self._millimetres: TextIO | None = None
        self._video: VideoWriter | None = None

    def add(self, plots: Sequence[PlotSway]) -> None:
        is_first, numbers = not self.tally.frames, plots[0].frame_numbers
        ears, times_s = self.tally.add(plots), plots[0].start_s + plots[0].times_s
        mot.write_tracks(self._tracks, ears, numbers)
        self._write_millimetres(ears, times_s)
        if self._frames:
            wanted = set(numbers.tolist())
            self._draw_trails(ears, times_s, (f for f in self._frames if f.number in wanted))
        if self._plot and is_first:
            from edge.outputs.report.figures import sway_figure  # matplotlib is slow to import

            self._results.save_picture("sway.png", sway_figure(plots, ears))

    def _write_millimetres(self, ears: dict[int, Ear], times_s: np.ndarray) -> None:
        for number, ear in ears.items():
            if ear.points_mm is None:
                continue
            if not self._millimetres:
                self._millimetres = self._results.open("trajectories_mm.csv")
                self._millimetres.write("ear,time_s,x_mm,y_mm,z_mm\n")
            rows = np.c_[times_s, ear.points_mm][ear.trajectory.is_known]
            np.savetxt(self._millimetres, rows, f"{number},%.3f,%.1f,%.1f,%.1f")

    def _draw_trails(
        self, ears: dict[int, Ear], times_s: np.ndarray, frames: Iterator[Frame]
    ) -> None:
        shown = -1 if self._video else len(times_s) // 2
        if not self._video:
            fps = (len(times_s) - 1) / np.ptp(times_s)
            self._video = VideoWriter(self._results.folder / "trails.mp4", fps)
            self._results.enter_context(closing(self._video))
        paths = np.array([ear.trajectory.centres_px for ear in ears.values()])
        known = np.array([ear.trajectory.is_known for ear in ears.values()])
        for index, (time_s, frame) in enumerate(zip(times_s, frames, strict=False)):
            image = frame.left
            if ears:
                recent = paths[:, max(index + 1 - TRAIL_FRAMES, 0) : index + 1]
                now = known[:, index]
                image = overlays.draw_trails(image, np.array(list(ears))[now], recent[now])
            if index == shown:
                self._results.show(f"Trails at {time_s:.0f} s", image)
            self._video.add(time_s, image)

    def finish(self, source: str, with_wind: bool) -> None:
        results, tally = self._results, self.tally
        canopy = results.table("canopy", PLOT_FIELDS, traits.CANOPY)
        summaries = [
            plot_fields(area.plot) | traits.as_fields(traits.CANOPY, tally.canopy(area))
            for area in tally.plots
        ]
        for summary in summaries:
            canopy.add(summary)
        plots = PlotTable(results, traits.CANOPY, [area.plot for area in tally.plots])
        plots.add(source, [tally.canopy(area) for area in tally.plots])
        plots.finish()
        ears = results.table("ears", ("ear", *PLOT_FIELDS), traits.EAR)
        for ear in tally.ears:
            fields = traits.as_fields(traits.EAR, ear.traits)
            ears.add({"ear": ear.number, **plot_fields(ear.plot), **fields})
        if with_wind:
            stretches = results.table("wind", (*PLOT_FIELDS, "start_s", "wind_m_s", "sway_px"))
            for area in tally.plots:
                for stretch in area.stretches:
                    rounded = {name: round(value, 2) for name, value in asdict(stretch).items()}
                    stretches.add(plot_fields(area.plot) | rounded)
        summary = summaries[0] if len(summaries) == 1 else {"ears": ears.count, "plots": summaries}
        json.dump({"source": source, **summary}, results.open("summary.json"), indent=2)
