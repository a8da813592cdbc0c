"""The commands and their options. Each imports its work only when it runs, to start quickly."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.startup import prepare_process
from edge.core.choices import (
    DEFAULT_ENGINES,
    Backend,
    Crop,
    ExportFormat,
    RunnerSettings,
    TrackerName,
)
from edge.core.errors import UserError, run_command

if TYPE_CHECKING:
    from edge.cli.wheat import WheatJob

INSTALLED_CONFIG = Path("/etc/cropstand/config.yaml")

app = typer.Typer(
    help="Measures corn and follows wheat ears in the wind, from a camera stand or from files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _rate(value: float | None) -> float | None:
    if value is not None and not 0.1 <= value <= 2000:
        raise typer.BadParameter("must be from 0.1 to 2000")
    return value


Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="A photo, a folder, a video or an SVO recording.")
]
Out = Annotated[Path, typer.Option(help="Folder for the results.")]
ConfigFile = Annotated[Path, typer.Option(help="The stand's YAML file.")]
CalibrationFile = Annotated[
    Path | None,
    typer.Option(help="ZED, OpenCV or ROS stereo calibration. Pictures then hold both eyes."),
]
SiteFile = Annotated[
    Path | None, typer.Option(help="YAML with plots and mount, or a stand's configuration.")
]
Overlay = Annotated[bool, typer.Option(help="Draw the results.")]
Weights = Annotated[
    Path | None, typer.Option(help="Folder of weights to use in place of the shipped ones.")
]
BackendName = Annotated[Backend, typer.Option(help="auto takes TensorRT wherever it is installed.")]
Engines = Annotated[Path, typer.Option(help="Folder of TensorRT engines.")]
OneCrop = Annotated[Crop | None, typer.Argument(show_default="both")]
Tracker = Annotated[TrackerName, typer.Option()]
WindowLength = Annotated[
    float, typer.Option(min=1, max=120, help="A longer recording is analysed in such windows.")
]
WindFile = Annotated[
    Path | None, typer.Option(help="CSV or .xlsx with speed_m_s, and time_s or time.")
]
Start = Annotated[
    str | None, typer.Option(help="ISO time of the first frame, for --wind with clock times.")
]


@app.command()
def demo(
    crop: OneCrop = None,
    keep_running: Annotated[
        bool | None,
        typer.Option(
            "--keep-running/--once",
            help="Go on until Ctrl-C, and serve the page.",
            show_default="on a terminal",
        ),
    ] = None,
) -> None:
    """Run the daemon on bundled scenes, and print what a subscriber receives."""
    from edge.cli.demo import run_demo
    from edge.cli.stand import stop_on_signals

    looped = sys.stdout.isatty() if keep_running is None else keep_running
    run_demo([crop] if crop else list(Crop), looped, stop_on_signals())


@app.command()
def run(config: ConfigFile) -> None:
    """Run the daemon."""
    from edge.cli.stand import run_stand

    run_stand(config)


@app.command()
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


@app.command()
def wheat(
    source: Input,
    out: Out,
    min_score: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="Lowest score of a box that is kept.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            callback=_rate, help="True frame rate: for slow motion, or a folder of frames."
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


@app.command()
def track(
    detections: Annotated[Path, typer.Argument(help="MOTChallenge detections from any detector.")],
    fps: Annotated[float, typer.Option(callback=_rate, help="Frames a second.")],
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


@app.command()
def depth(
    left: Path,
    right: Path,
    out: Annotated[Path, typer.Option(help="The .pfm file to write.")],
    max_disparity: Annotated[
        int | None, typer.Option(min=1, help="In pixels.", show_default="a quarter of the width")
    ] = None,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Compute the disparity in pixels of a rectified pair."""
    from edge.cli.stereo import write_depth

    write_depth(left, right, out, RunnerSettings(backend, weights, engines), max_disparity)


@app.command()
def calibrate(
    pictures: Annotated[Path, typer.Argument(help="Folder of stereo pictures of a chessboard.")],
    out: Annotated[Path, typer.Option(help="The .yml file to write.")],
    square_mm: Annotated[float, typer.Option(min=1, help="The side of one square, as printed.")],
    columns: Annotated[int, typer.Option(min=3, help="Inner corners across.")] = 9,
    rows: Annotated[int, typer.Option(min=3, help="Inner corners down.")] = 6,
) -> None:
    """Calibrate a stereo camera from pictures of a chessboard."""
    from edge.cli.stereo import calibrate_rig

    calibrate_rig(pictures, out, (columns, rows), square_mm)


@app.command()
def label(
    crop: Crop,
    source: Input,
    out: Annotated[Path, typer.Option(help="Folder for the pictures and their labels.")],
    every_s: Annotated[float, typer.Option(min=0, help="Between frames taken from a video.")] = 5,
    calibration: CalibrationFile = None,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Write first labels for people to correct: LabelMe for corn, VOC for wheat."""
    from edge.cli.job import open_recording, read_site
    from edge.cli.label import write_drafts

    recording = open_recording(source, calibration, read_site(None))
    write_drafts(crop, recording, out, RunnerSettings(backend, weights, engines), every_s)


@app.command()
def compare(
    results: Annotated[Path, typer.Argument(help="What corn, wheat or export wrote.")],
    measurements: Annotated[Path, typer.Argument(help="CSV or .xlsx of manual measurements.")],
    out: Out,
) -> None:
    """Check results against a ruler: errors for each trait, and scatter plots."""
    from edge.cli.compare import compare_with_ruler

    compare_with_ruler(results, measurements, out)


@app.command()
def export(
    out: Out,
    config: ConfigFile = INSTALLED_CONFIG,
    formats: Annotated[
        list[ExportFormat] | None,
        typer.Option("--format", help="May be repeated.", show_default="csv"),
    ] = None,
    first: Annotated[
        datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="First day, in UTC.")
    ] = None,
    last: Annotated[
        datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="Last day, in UTC.")
    ] = None,
    ears: Annotated[bool, typer.Option(help="Add each wheat ear's own traits.")] = False,
) -> None:
    """Write stored results as tidy CSV, BrAPI observations or PLY skeletons."""
    from edge.cli.export import export_store

    export_store(config, out, formats or [ExportFormat.csv], first, last, ears)


@app.command()
def bench(
    crop: OneCrop = None,
    source: Annotated[
        Path | None, typer.Argument(metavar="[INPUT]", show_default="bundled rendered scenes")
    ] = None,
    calibration: CalibrationFile = None,
    weights: Weights = None,
    backend: BackendName = Backend.auto,
    engines: Engines = DEFAULT_ENGINES,
) -> None:
    """Time each stage of a job on this device."""
    from edge.cli.bench import print_timings
    from edge.cli.job import open_recording, read_site
    from edge.stand.bench import bundled_scenes

    for timed in [crop] if crop else list(Crop):
        scenes = bundled_scenes(timed)
        if source:
            scenes = {source.name: open_recording(source, calibration, read_site(None)).frames}
        print_timings(timed, scenes, RunnerSettings(backend, weights, engines))


@app.command()
def doctor(
    config: ConfigFile = INSTALLED_CONFIG,
    report: Annotated[
        Path | None, typer.Option(help="Also write an HTML file for a maintainer, with no secrets.")
    ] = None,
) -> None:
    """Check camera, calibration, engines, broker, disk, clock, gravity and speed."""
    from edge.cli.doctor import examine

    examine(config, report)


def main() -> None:
    prepare_process()
    run_command(app)
