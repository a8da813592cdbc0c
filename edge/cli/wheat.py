"""`cropstand wheat` and `cropstand track`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.cli.job import frames_of, results_in, with_progress
from edge.core.choices import RunnerSettings, TrackerName
from edge.core.errors import UserError
from edge.core.prefetch import one_ahead, read_ahead
from edge.core.site import PLOT_FIELDS, Site, plot_fields
from edge.formats import mot
from edge.outputs.report import overlays
from edge.outputs.report.results import Results
from edge.outputs.report.sway import SwayFiles
from edge.wheat.analysis import analyse
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE
from edge.wheat.pipeline import MIN_TRACKING_SCORE, WheatPipeline
from edge.wheat.sway.wind import Wind
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import Window

# Once this much has gathered, two thirds are analysed, so that the last window is never short.
GATHERED_S, GATHERED_FRAMES = 45.0, 450
BOX = ("left", "top", "width", "height")


@dataclass(frozen=True)
class WheatJob:
    out: Path
    site: Site
    tracker: TrackerName
    wind: Wind | None
    overlay: bool

    def count(
        self, recording: Recording, settings: RunnerSettings, min_score: float | None
    ) -> None:
        with closing(WheatPipeline(settings)) as pipeline, results_in(self.out) as results:
            boxes = results.table("boxes", ("source", *BOX, "score", *PLOT_FIELDS))
            counts, total = results.table("counts", ("source", "ears", *PLOT_FIELDS)), 0
            for frame in frames_of(recording, results.faults):
                ears = pipeline.find_ears(
                    frame, MIN_PHOTO_SCORE if min_score is None else min_score
                )
                homes = [
                    self.site.plot_of(px, mm[2])
                    for px, mm in zip(ears.centres_px, ears.points_mm, strict=True)
                ]
                for plot in self.site.areas:
                    own, labels = (
                        ears[np.array([home is plot for home in homes], bool)],
                        {"source": frame.source, **plot_fields(plot)},
                    )
                    for box, score in zip(
                        own.boxes.round(1).tolist(), own.scores.tolist(), strict=True
                    ):
                        boxes.add(
                            {**labels, **dict(zip(BOX, box, strict=True)), "score": round(score, 4)}
                        )
                    counts.add({**labels, "ears": len(own)})
                    total += len(own)
                if self.overlay:
                    results.save_picture(
                        f"overlays/{Path(frame.source).name}.jpg",
                        overlays.draw_boxes(frame.left, ears),
                    )
            results.write_report(f"Wheat in {recording.path.name}", "counts")
        print(f"{total} ears. Results are in {self.out}")

    def follow(
        self, recording: Recording, settings: RunnerSettings, min_score: float | None
    ) -> None:
        def windows() -> Iterator[Window]:
            frames = _of_one_size(frames_of(recording, results.faults))
            glimpses = (pipeline.look(frame, min_score or MIN_TRACKING_SCORE) for frame in frames)
            for glimpse in one_ahead(glimpses):
                pipeline.follow(glimpse)
                yield pipeline.window

        with (
            closing(WheatPipeline(settings, self.tracker)) as pipeline,
            results_in(self.out) as results,
        ):
            again = read_ahead(recording.frames(lambda _: None)) if self.overlay else None
            self._write(results, windows(), recording.path, again)

    def track(self, path: Path, fps: float) -> None:
        tracker, window, frames = TRACKERS[self.tracker](), Window(), mot.read_detections(path)

        def windows() -> Iterator[Window]:
            for index, found in enumerate(with_progress(frames, "Tracking", None)):
                window.add(index / fps, found, tracker.update(index / fps, found))
                yield window

        with results_in(self.out) as results:
            self._write(results, windows(), path, None)

    def _write(
        self,
        results: Results,
        growing: Iterable[Window],
        source: Path,
        frames: Iterator[Frame] | None,
    ) -> None:
        files, first_s = SwayFiles(results, self.site, self.overlay, frames), None
        for window in _cut(growing):
            first_s = window.times_s[0] if first_s is None else first_s
            start_s = window.times_s[0] - first_s
            wind = self.wind.after(start_s) if self.wind else None
            files.add(analyse(window, self.tracker, self.site, wind), start_s)
            del window  # or it would stay while the next one gathers
        files.finish(str(source), bool(self.wind))
        results.write_report(f"Wheat in {source.name}", "canopy", "ears")
        print(f"{len(files.tally.ears)} ears followed. Results are in {self.out}")


def _cut(growing: Iterable[Window]) -> Iterator[Window]:
    """`growing` gives the same window again after each frame that it gains."""
    for window in growing:
        if window.duration_s >= GATHERED_S and len(window.times_s) >= GATHERED_FRAMES:
            yield window.take_first(2 * len(window.times_s) // 3)
    yield window


def _of_one_size(frames: Iterator[Frame]) -> Iterator[Frame]:
    shape = None
    for frame in frames:
        if shape not in (None, frame.left.shape):
            raise UserError(f"{frame.source}: the picture size changes within the sequence")
        shape = frame.left.shape
        yield frame
