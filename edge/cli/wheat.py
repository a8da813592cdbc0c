"""`cropstand wheat` and `cropstand track`."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.cli.job import Job, is_photo, with_progress
from edge.core import traits
from edge.core.choices import Crop, RunnerSettings
from edge.core.config import Wheat
from edge.core.errors import UserError
from edge.core.prefetch import read_ahead
from edge.formats import mot
from edge.outputs.report.plots import Origin, PlotTable
from edge.outputs.report.reports import wheat_report
from edge.outputs.report.results import Results
from edge.outputs.report.sinks import EarFiles
from edge.outputs.report.sway import SwayFiles, SwayTables
from edge.outputs.report.trial import write_trial
from edge.pipeline.base import Setup
from edge.wheat.analysis import analyse
from edge.wheat.pipeline import WheatOptions, WheatPipeline
from edge.wheat.sway.wind import Wind
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import TrackedFrame, Window, WindowCutter


@dataclass(frozen=True)
class WheatJob:
    job: Job
    settings: Wheat
    wind: Wind | None = None
    area_m2: float | None = None
    wind_of: Callable[[Recording], Wind | None] = lambda _: None  # where a video brings its own

    def measure(self, runners: RunnerSettings, min_score: float | None = None) -> None:
        job, layout = self.job, self.job.layout
        videos = sum(not is_photo(recording) for recording in job.recordings)
        wind = self.wind
        if wind and videos > 1:
            raise UserError(f"--wind belongs to one video, and there are {videos}")

        def run(video: Recording | None, frames: Iterator[Frame]) -> None:
            nonlocal wind
            if video is None:
                pipeline.run(frames)
                return
            wind = self.wind or self.wind_of(video)
            folder = f"videos/{layout.short_name(str(video.path))}/" if videos > 1 else ""
            again = read_ahead(video.frames(lambda _: None)) if job.overlay else None
            with SwayFiles(tables, str(video.path), folder, job.overlay, again) as files.video:
                try:
                    pipeline.run(_of_one_size(frames))
                finally:
                    pipeline.finish()  # so that a broken video leaves nothing for the next
                files.video.finish()

        with job.results() as results:
            table = traits.CANOPY if videos else traits.WHEAT_PHOTO
            plots = PlotTable(results, table, layout, job.in_order)
            tables = SwayTables(results, layout, plots, bool(self.wind), self.area_m2)
            files = EarFiles(results, layout, plots, job.overlay)
            files.area_m2 = self.area_m2
            options = WheatOptions(self.settings, min_score, lambda window: _during(wind, window))
            with closing(WheatPipeline(Setup(runners, layout.site), files, options)) as pipeline:
                job.measure(results.faults, run)
            files.warn_of_rejections()
            counted = [f"{files.boxes.count} ears"] if videos < len(job.recordings) else []
            followed = [f"{tables.ears.count} ears followed"] if videos else []
            self._summarise(results, plots, " and ".join(counted + followed))

    def track(self, path: Path, fps: float) -> None:
        """Detections enter where the pipeline's own leave the network."""
        name, frames, layout = self.settings.tracker, mot.read_detections(path), self.job.layout

        def conclude(window: Window) -> None:
            plots = analyse(window, name, layout.site, _during(self.wind, window))
            files.add(plots, Origin(str(path)))

        with self.job.results() as results:
            plots = PlotTable(results, traits.CANOPY, layout)
            tables = SwayTables(results, layout, plots, bool(self.wind), None)
            tracker = TRACKERS[name]()
            windows = WindowCutter(self.settings.window_s, True, conclude)
            with SwayFiles(tables, str(path), "", self.job.overlay, None) as files:
                for index, ears in enumerate(with_progress(frames, "Tracking", None)):
                    time_s = index / fps
                    windows.add(TrackedFrame(index + 1, time_s, ears, tracker.update(time_s, ears)))
                windows.finish()
                files.finish()
            self._summarise(results, plots, f"{tables.ears.count} ears followed")

    def _summarise(self, results: Results, plots: PlotTable, found: str) -> None:
        plots.finish()
        summary = write_trial(results, Crop.wheat, plots.days, self.job.overlay)
        results.write_report(wheat_report(results, self.job.title, summary))
        print(f"{found}. Results are in {self.job.out}")


def _during(wind: Wind | None, window: Window) -> Wind | None:
    return wind and wind.after(window.start_s)


def _of_one_size(frames: Iterator[Frame]) -> Iterator[Frame]:
    shape = None
    for frame in frames:
        if shape not in (None, frame.left.shape):
            raise UserError(f"{frame.source}: the picture size changes within the sequence")
        shape = frame.left.shape
        yield frame
