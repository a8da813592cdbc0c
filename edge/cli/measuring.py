"""The commands that measure files, and their options. Each imports its work only when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import (
    BackendName,
    CalibrationFile,
    Engines,
    Input,
    Out,
    Overlay,
    SiteFile,
    Start,
    Tracker,
    Weights,
    WindFile,
    WindowLength,
    frame_rate,
)
from edge.core.choices import (
    DEFAULT_ENGINES,
    Backend,
    RunnerSettings,
    TrackerName,
)
from edge.core.errors import UserError

if TYPE_CHECKING:
    from edge.cli.wheat import WheatJob


def corn(
    source: Input,
    out: Out,
    calibration: CalibrationFile = None,
    site: SiteFile = None,
    burst_frames: Annotated[
        int | None,
        typer.Option(
            min=1, max=9, help="Fuse a video's frames as a stand does.", show_default="each alone"
        ),
    ] = None,
    overlay: Overlay = True,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Measure corn plants: skeletons and traits."""
    from edge.cli.corn import measure_corn
    from edge.cli.job import open_recording, read_site
    from edge.pipeline.base import Setup

    setup = Setup(RunnerSettings(backend, weights, engines), read_site(site))
    recording = open_recording(source, calibration, setup.site)
    measure_corn(recording, out, setup, burst_frames, overlay)


def _wheat_job(
    out: Path,
    site: Path | None,
    tracker: TrackerName,
    window_s: float,
    wind: Path | None,
    start: str | None,
    overlay: bool,
) -> "WheatJob":
    from edge.cli.job import read_site
    from edge.cli.wheat import WheatJob
    from edge.core.config import Wheat
    from edge.formats.tables import parse_time
    from edge.formats.wind_file import read_wind

    try:
        started = parse_time(start) if start else None
    except ValueError:
        raise UserError(f"--start: {start!r} is not a time like 2027-06-01T14:30:00") from None
    settings = Wheat(window_s=window_s, tracker=tracker)
    return WheatJob(
        out, read_site(site), settings, read_wind(wind, started) if wind else None, overlay
    )


def wheat(
    source: Input,
    out: Out,
    min_score: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="Lowest score of a box that is kept.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            callback=frame_rate, help="True frame rate: for slow motion, or a folder of frames."
        ),
    ] = None,
    calibration: CalibrationFile = None,
    site: SiteFile = None,
    tracker: Tracker = TrackerName.rooted,
    window_s: WindowLength = 30,
    wind: WindFile = None,
    start: Start = None,
    overlay: Overlay = True,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Count wheat ears in photos, or follow them through a video."""
    from edge.cli.job import open_recording

    job = _wheat_job(out, site, tracker, window_s, wind, start, overlay)
    recording = open_recording(source, calibration, job.site, fps)
    job.measure(recording, RunnerSettings(backend, weights, engines), min_score)


def track(
    detections: Annotated[Path, typer.Argument(help="MOTChallenge detections from any detector.")],
    fps: Annotated[float, typer.Option(callback=frame_rate, help="Frames a second.")],
    out: Out,
    site: SiteFile = None,
    tracker: Tracker = TrackerName.rooted,
    window_s: WindowLength = 30,
    wind: WindFile = None,
    start: Start = None,
    overlay: Overlay = True,
) -> None:
    """Follow wheat ears through ready-made detections."""
    job = _wheat_job(out, site, tracker, window_s, wind, start, overlay)
    if job.site.needs_distances:
        raise UserError(f"{site}: detections have no distances, so plots cannot have a range")
    job.track(detections, fps)
