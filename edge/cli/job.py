"""What the file commands share: their input, progress bar, output folder and exit status."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from pydantic import ConfigDict
from rich.console import Console
from rich.markup import escape
from rich.progress import track

from calibration.formats import load_calibration
from edge.capture.folders import find_recordings
from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.core.errors import Faults, UserError
from edge.core.prefetch import read_ahead
from edge.core.site import Site
from edge.formats.yaml_file import read_yaml
from edge.outputs.report.folder import listed_results, results_folder
from edge.outputs.report.plots import Layout
from edge.outputs.report.results import Results
from edge.trial.sheet import Sheet

Item = TypeVar("Item")


class _SiteOfStand(Site):
    """A stand's whole configuration also serves."""

    model_config = ConfigDict(extra="allow")


def read_site(path: Path | None) -> Site:
    if path is None:
        return Site()
    site = read_yaml(path, _SiteOfStand)
    return site if "stand" in (site.model_extra or {}) else read_yaml(path, Site)


def open_recording(path: Path, calibration: Path | None) -> Recording:
    return Recording(path, load_calibration(calibration) if calibration else None)


def with_progress(items: Iterable[Item], label: str, total: int | None) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(
        items, label, total, console=console, transient=True, disable=not console.is_terminal
    )


def frames_of(
    recordings: Sequence[Recording], faults: Faults, total: int | None
) -> Iterator[Frame]:
    frames = chain.from_iterable(recording.frames(faults.note) for recording in recordings)
    label = f"Measuring {recordings[0].path.name}" if len(recordings) == 1 else "Measuring"
    return iter(with_progress(read_ahead(frames), escape(label), total))


@contextmanager
def results_in(out: Path, sheet: Sheet | None = None) -> Iterator[Results]:
    """Faults are raised only once everything else is written."""
    with (
        Faults() as faults,
        results_folder(out) as folder,
        Results(folder, faults, sheet) as results,
    ):
        yield results


@dataclass(frozen=True)
class Job:
    """Recordings to measure, and where their results go."""

    recordings: Sequence[Recording]
    out: Path
    layout: Layout
    overlay: bool
    title: str  # of the inputs, for the report
    in_order: bool = False  # of capture

    @contextmanager
    def results(self) -> Iterator[Results]:
        sheet = self.layout.sheet
        with results_in(self.out, sheet) as results:
            for doubt in sheet.doubts() if sheet else ():
                results.warn(doubt)
            yield results

    def measure(
        self, faults: Faults, run: Callable[[Recording | None, Iterator[Frame]], None]
    ) -> None:
        """Calls `run` with each video, and with None for each row of photos between them.

        A bad file ends only its own part. If nothing at all is readable, that is an error at once.
        """
        was_read = []

        def run_if_readable(video: Recording | None, frames: Iterator[Frame]) -> None:
            if first := next(frames, None):
                was_read.append(video)
                run(video, chain([first], frames))

        for are_photos, group in groupby(self.recordings, is_photo):
            recordings = list(group)
            if are_photos:
                run_if_readable(None, frames_of(recordings, faults, len(recordings)))
                continue
            for video in recordings:
                with faults.noting() if len(self.recordings) > 1 else nullcontext():
                    run_if_readable(video, frames_of([video], faults, video.frame_count()))
        if not was_read:
            raise UserError(faults.pop() if faults else f"{self.title}: holds no frames")


def is_photo(recording: Recording) -> bool:
    return recording.holds_photos and not recording.fps


def open_job(
    inputs: Sequence[Path],
    out: Path,
    calibration: Path | None,
    site: Site,
    trial: Path | None,
    overlay: bool,
    fps: float | None = None,
) -> Job:
    rigs = load_calibration(calibration) if calibration else None
    recordings = find_recordings(inputs, rigs, fps, listed_results)
    for recording in recordings if site.needs_distances and not calibration else ():
        if not recording.is_svo:
            raise UserError(f"{recording.path}: plots with a distance range need --calibration")
    paths = [recording.path for recording in recordings]
    layout = Layout(paths, site, Sheet(trial) if trial else None)
    title = inputs[0].absolute().name if len(inputs) == 1 else f"{len(inputs)} inputs"
    return Job(recordings, out, layout, overlay, title)
