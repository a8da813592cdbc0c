"""`cropstand wheat` and `cropstand track`."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.cli.job import frames_of, results_in, with_progress
from edge.core.choices import RunnerSettings
from edge.core.config import Wheat
from edge.core.errors import UserError
from edge.core.prefetch import read_ahead
from edge.core.site import Site
from edge.formats import mot
from edge.outputs.report.results import Results
from edge.outputs.report.sinks import CountFiles, FileSink, SwaySink
from edge.outputs.report.sway import SwayFiles
from edge.pipeline.base import Setup
from edge.wheat.analysis import analyse
from edge.wheat.pipeline import WheatOptions, WheatPipeline
from edge.wheat.sway.wind import Wind
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import MIN_FRAMES, TrackedFrame, Window, WindowCutter


@dataclass(frozen=True)
class WheatJob:
    out: Path
    site: Site
    settings: Wheat
    wind: Wind | None
    overlay: bool

    def measure(
        self, recording: Recording, runners: RunnerSettings, min_score: float | None
    ) -> None:
        def run(sink: FileSink, frames: Iterator[Frame]) -> None:
            options = WheatOptions(self.settings, min_score, self._wind_during)
            with closing(WheatPipeline(Setup(runners, self.site), sink, options)) as pipeline:
                pipeline.run(frames)
            sink.warn_of_rejections()

        with results_in(self.out) as results:
            frames = frames_of(recording, results.faults)
            if recording.holds_photos and not recording.fps:
                run(counts := CountFiles(results, self.site, self.overlay), frames)
                counts.plots.finish()
                results.write_report(f"Wheat in {recording.path.name}", "counts")
                print(f"{counts.boxes.count} ears. Results are in {self.out}")
            else:
                again = read_ahead(recording.frames(lambda _: None)) if self.overlay else None
                files = SwayFiles(results, self.site, self.overlay, again)
                run(SwaySink(results, files), _of_one_size(frames))
                self._summarise(results, files, recording.path)

    def track(self, path: Path, fps: float) -> None:
        """Detections enter where the pipeline's own leave the network."""
        name, frames = self.settings.tracker, mot.read_detections(path)

        def conclude(window: Window) -> None:
            files.add(analyse(window, name, self.site, self._wind_during(window)))

        with results_in(self.out) as results:
            files = SwayFiles(results, self.site, self.overlay, None)
            tracker, windows = (
                TRACKERS[name](),
                WindowCutter(self.settings.window_s, True, conclude),
            )
            for index, ears in enumerate(with_progress(frames, "Tracking", None)):
                time_s = index / fps
                windows.add(TrackedFrame(index + 1, time_s, ears, tracker.update(time_s, ears)))
            windows.finish()
            self._summarise(results, files, path)

    def _wind_during(self, window: Window) -> Wind | None:
        return self.wind and self.wind.after(window.start_s)

    def _summarise(self, results: Results, files: SwayFiles, source: Path) -> None:
        if not files.tally.frames:
            raise UserError(f"{source}: following ears needs at least {MIN_FRAMES} usable frames")
        files.finish(str(source), bool(self.wind))
        results.write_report(f"Wheat in {source.name}", "canopy", "ears")
        print(f"{len(files.tally.ears)} ears followed. Results are in {self.out}")


def _of_one_size(frames: Iterator[Frame]) -> Iterator[Frame]:
    shape = None
    for frame in frames:
        if shape not in (None, frame.left.shape):
            raise UserError(f"{frame.source}: the picture size changes within the sequence")
        shape = frame.left.shape
        yield frame
