"""The commands and their options. Each imports its work only when it runs, to start quickly."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import measuring
from edge.cli.options import (
    INSTALLED_CONFIG,
    BackendName,
    CalibrationFile,
    ConfigFile,
    Engines,
    FirstDay,
    Input,
    LastDay,
    OneCrop,
    Out,
    TrialSheet,
    Weights,
)
from edge.cli.startup import prepare_process
from edge.core.choices import DEFAULT_ENGINES, Backend, Crop, ExportFormat, RunnerSettings
from edge.core.errors import run_command
from edge.core.version import version

app = typer.Typer(
    help="Measures corn and follows wheat ears in the wind, from a camera stand or from files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cropstand {version()}")
        raise typer.Exit


@app.callback()
def _common_options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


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


for command in (
    measuring.corn,
    measuring.wheat,
    measuring.track,
    measuring.remeasure,
    measuring.marker,
):
    app.command()(command)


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
    from edge.cli.job import open_recording
    from edge.cli.label import write_drafts

    recording = open_recording(source, calibration)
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
    configs: Annotated[
        list[Path] | None,
        typer.Option(
            "--config",
            help="A stand's YAML file. May be repeated.",
            show_default=str(INSTALLED_CONFIG),
        ),
    ] = None,
    trial: TrialSheet = None,
    formats: Annotated[
        list[ExportFormat] | None,
        typer.Option("--format", help="May be repeated.", show_default="csv"),
    ] = None,
    first: FirstDay = None,
    last: LastDay = None,
    ears: Annotated[bool, typer.Option(help="Add each wheat ear's own traits.")] = False,
) -> None:
    """Write stored results as CSV, with each plot's days and season, or as BrAPI or PLY."""
    from edge.cli.export import export_stands

    kinds = formats or [ExportFormat.csv]
    export_stands(configs or [INSTALLED_CONFIG], out, kinds, first, last, ears, trial)


@app.command()
def backup(
    out: Annotated[Path, typer.Option(help="A folder for the copy, or a .sqlite file.")],
    config: ConfigFile = INSTALLED_CONFIG,
) -> None:
    """Copy the store into one file, even while the stand runs."""
    from edge.cli.backup import back_up_store

    back_up_store(config, out)


@app.command()
def resend(
    first: Annotated[str, typer.Option("--from", help="First day, or first sequence.")],
    last: Annotated[
        str | None, typer.Option("--to", help="Last day or sequence.", show_default="the newest")
    ] = None,
    config: ConfigFile = INSTALLED_CONFIG,
) -> None:
    """Send stored messages to the broker again, for a subscriber that missed them."""
    from edge.cli.resend import resend_range

    resend_range(config, first, last)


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
    from edge.cli.job import open_recording
    from edge.stand.bench import bundled_scenes

    for timed in [crop] if crop else list(Crop):
        scenes = bundled_scenes(timed)
        if source:
            scenes = {source.name: open_recording(source, calibration).frames}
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
