"""`cropstand wheat` and `cropstand track`."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from edge import traits
from edge.capture.recordings import Recording
from edge.choices import TrackerName
from edge.cli.job import frames_of, results_in, with_progress
from edge.errors import UserError
from edge.inference.runner import RunnerSettings
from edge.report import overlays
from edge.report.results import Results
from edge.report.video import write_video
from edge.site import Site, plot_fields
from edge.wheat import mot
from edge.wheat.analysis import MIN_FRAMES, PlotSway, analyse
from edge.wheat.detections import MIN_PHOTO_SCORE
from edge.wheat.pipeline import MIN_TRACKING_SCORE, WheatPipeline
from edge.wheat.trackers import TRACKERS
from edge.wheat.wind import Wind
from edge.wheat.window import Window

PLOT = ("plot", "genotype")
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
            boxes = results.table("boxes", ("source", *BOX, "score", *PLOT))
            counts, total = results.table("counts", ("source", "ears", *PLOT)), 0
            for frame in frames_of(recording, results):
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
        with (
            closing(WheatPipeline(settings, self.tracker)) as pipeline,
            results_in(self.out) as results,
        ):
            window = pipeline.window
            for frame in frames_of(recording, results):
                if window.size and frame.left.shape[1::-1] != window.size:
                    raise UserError(f"{frame.source}: the picture size changes within the sequence")
                pipeline.follow(frame, MIN_TRACKING_SCORE if min_score is None else min_score)
            plots = self._analyse(window, recording.path)
            if self.overlay:
                fps = (len(window.times_s) - 1) / window.duration_s
                write_video(
                    results.folder / "trails.mp4", _trail_frames(recording, plots, results), fps
                )
            self._write(results, plots, recording.path)

    def track(self, path: Path, fps: float) -> None:
        tracker, window = TRACKERS[self.tracker](), Window()
        frames = mot.read_detections(path)
        for index, found in enumerate(with_progress(frames, "Tracking", len(frames))):
            window.add(index / fps, found, tracker.update(index / fps, found))
        plots = self._analyse(window, path)
        with results_in(self.out) as results:
            self._write(results, plots, path)

    def _analyse(self, window: Window, source: Path) -> list[PlotSway]:
        if len(window.times_s) < MIN_FRAMES:
            raise UserError(f"{source}: following ears needs at least {MIN_FRAMES} frames")
        return analyse(window, self.tracker, self.site, self.wind)

    def _write(self, results: Results, plots: list[PlotSway], source: Path) -> None:
        canopy, ears = (
            results.table("canopy", PLOT, traits.CANOPY),
            results.table("ears", ("ear", *PLOT), traits.EAR),
        )
        summaries = [
            plot_fields(sway.plot) | traits.as_fields(traits.CANOPY, sway.traits) for sway in plots
        ]
        for sway, summary in zip(plots, summaries, strict=True):
            canopy.add(summary)
            for ear in sway.ears:
                ears.add(
                    {
                        "ear": ear.trajectory.track.ear,
                        **plot_fields(sway.plot),
                        **traits.as_fields(traits.EAR, ear.traits),
                    }
                )
        everyone = [ear for sway in plots for ear in sway.ears]
        mot.write_tracks(results.open("tracks.txt"), everyone)
        _write_millimetres(results, plots)
        if self.wind:
            stretches = results.table("wind", (*PLOT, "start_s", "wind_m_s", "sway_px"))
            for sway in plots:
                for stretch in sway.stretches:
                    stretches.add(
                        plot_fields(sway.plot)
                        | {name: round(value, 2) for name, value in asdict(stretch).items()}
                    )
        summary = summaries[0] if len(plots) == 1 else {"ears": len(everyone), "plots": summaries}
        json.dump({"source": str(source), **summary}, results.open("summary.json"), indent=2)
        if self.overlay:
            from edge.report.figures import sway_figure  # matplotlib is slow to import

            results.save_picture("sway.png", sway_figure(plots))
        results.write_report(f"Wheat in {source.name}", "canopy", "ears")
        print(f"{len(everyone)} ears followed. Results are in {self.out}")


def _write_millimetres(results: Results, plots: list[PlotSway]) -> None:
    placed = [
        (ear.trajectory, ear.points_mm)
        for sway in plots
        for ear in sway.ears
        if ear.points_mm is not None
    ]
    if placed:
        file = results.open("trajectories_mm.csv")
        file.write("ear,time_s,x_mm,y_mm,z_mm\n")
        for trajectory, points in placed:
            np.savetxt(
                file,
                np.c_[plots[0].times_s, points][trajectory.is_known],
                f"{trajectory.track.ear},%.3f,%.1f,%.1f,%.1f",
            )


def _trail_frames(
    recording: Recording, plots: list[PlotSway], results: Results
) -> Iterator[tuple[float, np.ndarray]]:
    """A second pass, since trails are final only once every frame is tracked."""
    trajectories, times_s = (
        [ear.trajectory for sway in plots for ear in sway.ears],
        plots[0].times_s,
    )
    frames = zip(times_s, recording.frames(lambda _: None), strict=False)
    for index, (time_s, frame) in enumerate(with_progress(frames, "Drawing", len(times_s))):
        recent = slice(max(index + 1 - overlays.TRAIL_FRAMES, 0), index + 1)
        image = overlays.draw_trails(
            frame.left,
            ((t.track.ear, t.centres_px[recent]) for t in trajectories if t.is_known[index]),
        )
        if index == len(times_s) // 2:
            results.show("Trails, half way through", image)
        yield time_s, image
