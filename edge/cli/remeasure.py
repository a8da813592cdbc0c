"""`cropstand remeasure`: a stand's kept pictures as the source of `corn` or `wheat`."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from calibration.formats import load_calibration
from edge.capture.recordings import Recording
from edge.cli.corn import measure_corn
from edge.cli.job import Job
from edge.cli.wheat import WheatJob
from edge.core.choices import Crop
from edge.core.config import Config
from edge.core.errors import UserError
from edge.outputs.report.plots import Layout
from edge.store.kept import FOLDER, KeptRecording, list_kept
from edge.wheat.sway.wind import Wind


def _kept_wind(clip: Recording) -> Wind | None:
    assert isinstance(clip, KeptRecording)
    wind = clip.kept.notes().wind
    return wind.readings if wind else None


def kept_job(
    config: Config,
    out: Path,
    days: tuple[date | None, date | None],
    calibration: Path | None,
    overlay: bool,
) -> Job:
    directory, first, last = config.storage.directory, days[0] or date.min, days[1] or date.max
    next(directory.iterdir(), None)  # so that a folder which needs sudo says so
    kept = {
        item.path: item.captured.astimezone(config.timezone).date() for item in list_kept(directory)
    }
    if not (paths := [path for path, day in kept.items() if first <= day <= last]):
        span = f", only from {min(kept.values())} to {max(kept.values())}" if kept else ""
        raise UserError(f"{directory / FOLDER}: holds no pictures of those days{span}")
    rigs = load_calibration(calibration) if calibration else None
    recordings = [KeptRecording(path, rigs) for path in paths]
    return Job(recordings, out, Layout(paths, config, None), overlay, config.stand, in_order=True)


def measure_again(config: Config, job: Job, weights: Path | None) -> None:
    runners = config.inference.settings
    runners = replace(runners, weights=weights or runners.weights)
    if config.crop is Crop.corn:
        measure_corn(job, runners)
    else:
        WheatJob(job, config.wheat, wind_of=_kept_wind).measure(runners)
