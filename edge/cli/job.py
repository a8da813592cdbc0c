"""What the file commands share: their input, progress bar, output folder and exit status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ConfigDict
from rich.console import Console
from rich.progress import track

from calibration.formats import load_calibration
from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.core.errors import Faults, UserError
from edge.core.prefetch import read_ahead
from edge.core.site import Site
from edge.formats.yaml_file import read_yaml
from edge.outputs.report.folder import results_folder
from edge.outputs.report.results import Results

Item = TypeVar("Item")


class _SiteOfStand(Site):
    """A stand's whole configuration also serves."""

    model_config = ConfigDict(extra="allow")


def read_site(path: Path | None) -> Site:
    if path is None:
        return Site()
    site = read_yaml(path, _SiteOfStand)
    return site if "stand" in (site.model_extra or {}) else read_yaml(path, Site)


def open_recording(
    path: Path, calibration: Path | None, site: Site, fps: float | None = None
) -> Recording:
    recording = Recording(path, load_calibration(calibration) if calibration else None, fps)
    if site.needs_distances and not (calibration or recording.is_svo):
        raise UserError(f"{path}: plots with a distance range need --calibration")
    return recording


def with_progress(items: Iterable[Item], label: str, total: int | None) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(
        items, label, total, console=console, transient=True, disable=not console.is_terminal
    )


def frames_of(recording: Recording, faults: Faults) -> Iterator[Frame]:
    """If nothing at all is readable, that is an error at once."""
    frame, frames = None, read_ahead(recording.frames(faults.note))
    for frame in with_progress(frames, "Measuring", recording.frame_count()):
        yield frame
    if frame is None:
        raise UserError(faults.pop() if faults else f"{recording.path}: holds no frames")


@contextmanager
def results_in(out: Path) -> Iterator[Results]:
    """Faults are raised only once everything else is written."""
    with Faults() as faults, results_folder(out) as folder, Results(folder, faults) as results:
        yield results
