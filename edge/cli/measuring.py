"""The commands that measure files, and their options. Each imports its work only when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import (
    INSTALLED_CONFIG,
    BackendName,
    CalibrationFile,
    ConfigFile,
    Engines,
    FirstDay,
    Inputs,
    LastDay,
    Out,
    Overlay,
    SiteFile,
    Start,
    Tracker,
    TrialSheet,
    Weights,
    WindColumn,
    WindFile,
    WindLogUnit,
    WindowLength,
    frame_rate,
    positive,
)
from edge.core.choices import DEFAULT_ENGINES, Backend, RunnerSettings, TrackerName, WindUnit
from edge.core.errors import UserError

if TYPE_CHECKING:
    from edge.wheat.sway.wind import Wind


def corn(
    inputs: Inputs,
    out: Out,
    trial: TrialSheet = None,
    calibration: CalibrationFile = None,
    site: SiteFile = None,
    marker_mm: Annotated[
        float | None,
        typer.Option(
            min=10, callback=positive, help="For one camera: the side of the marker's black square."
        ),
    ] = None,
    mm_per_px: Annotated[
        float | None,
        typer.Option(callback=positive, help="For one camera: the scale at the plants."),
    ] = None,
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
    from edge.cli.job import open_job, read_site
    from edge.corn.measuring.one_camera import Scale

    if sum(given is not None for given in (calibration, marker_mm, mm_per_px)) > 1:
        raise UserError("give only one of --calibration, --marker-mm and --mm-per-px")
    job = open_job(inputs, out, calibration, read_site(site), trial, overlay)
    runners = RunnerSettings(backend, weights, engines)
    measure_corn(job, runners, burst_frames, Scale(marker_mm, mm_per_px))


def _wind(
    path: Path | None, start: str | None, column: str | None, unit: WindUnit | None
) -> "Wind | None":
    if path is None:
        return None
    from edge.formats.wind_file import read_wind
    from edge.formats.wind_times import parse_start

    return read_wind(path, parse_start(start), column, unit)


def wheat(
    inputs: Inputs,
    out: Out,
    trial: TrialSheet = None,
    area_m2: Annotated[
        float | None,
        typer.Option(callback=positive, help="The ground that each picture or plot covers."),
    ] = None,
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
    wind_column: WindColumn = None,
    wind_unit: WindLogUnit = None,
    start: Start = None,
    overlay: Overlay = True,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Count wheat ears in photos, or follow them through a video."""
    from edge.cli.job import open_job, read_site
    from edge.cli.wheat import WheatJob
    from edge.core.config import Wheat

    job = open_job(inputs, out, calibration, read_site(site), trial, overlay, fps)
    runners = RunnerSettings(backend, weights, engines)
    readings = _wind(wind, start, wind_column, wind_unit)
    WheatJob(job, Wheat(window_s=window_s, tracker=tracker), readings, area_m2).measure(
        runners, min_score
    )


def track(
    detections: Annotated[Path, typer.Argument(help="MOTChallenge detections from any detector.")],
    fps: Annotated[float, typer.Option(callback=frame_rate, help="Frames a second.")],
    out: Out,
    site: SiteFile = None,
    tracker: Tracker = TrackerName.rooted,
    window_s: WindowLength = 30,
    wind: WindFile = None,
    wind_column: WindColumn = None,
    wind_unit: WindLogUnit = None,
    start: Start = None,
    overlay: Overlay = True,
) -> None:
    """Follow wheat ears through ready-made detections."""
    from edge.cli.job import Job, read_site
    from edge.cli.wheat import WheatJob
    from edge.core.config import Wheat
    from edge.outputs.report.plots import Layout

    layout = Layout([detections], read_site(site), None)
    if layout.site.needs_distances:
        raise UserError(f"{site}: detections have no distances, so plots cannot have a range")
    job = Job([], out, layout, overlay, detections.name)
    readings = _wind(wind, start, wind_column, wind_unit)
    WheatJob(job, Wheat(window_s=window_s, tracker=tracker), readings).track(detections, fps)


def remeasure(
    out: Out,
    config: ConfigFile = INSTALLED_CONFIG,
    first: FirstDay = None,
    last: LastDay = None,
    weights: Annotated[
        Path | None, typer.Option(help="Folder of weights.", show_default="the stand's")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="A better one.", show_default="that of each picture")
    ] = None,
    overlay: Overlay = True,
) -> None:
    """Measure a stand's kept pictures again, with today's weights and plots."""
    from edge.cli.remeasure import kept_job, measure_again
    from edge.core.config import Config
    from edge.formats.yaml_file import read_yaml

    stand = read_yaml(config, Config)
    days = first and first.date(), last and last.date()
    measure_again(stand, kept_job(stand, out, days, calibration, overlay), weights)


def marker(
    out: Annotated[Path, typer.Option(help="A .pdf, .svg or .png file.")] = Path("marker.pdf"),
    marker_mm: Annotated[
        float,
        typer.Option(min=20, max=600, callback=positive, help="The side of its black square."),
    ] = 150,
) -> None:
    """Write a marker to print, which gives photos of corn their scale."""
    from edge.cli.marker import write_marker

    write_marker(out, marker_mm)
