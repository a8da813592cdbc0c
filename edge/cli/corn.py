"""`cropstand corn`."""

from contextlib import closing
from pathlib import Path

from edge.capture.recordings import Recording
from edge.cli.job import frames_of, results_in
from edge.corn.pipeline import CornPipeline
from edge.outputs.report.sinks import PlantFiles
from edge.pipeline.base import Setup


def measure_corn(
    recording: Recording, out: Path, setup: Setup, burst_frames: int | None, overlay: bool
) -> None:
    with results_in(out) as results:
        files = PlantFiles(results, setup.site, overlay)
        with closing(CornPipeline(setup, files, burst_frames)) as pipeline:
            pipeline.run(frames_of(recording, results.faults))
        files.plots.finish()
        files.warn_of_rejections()
        results.write_report(f"Corn in {recording.path.name}", "plots", "plants", "leaves")
    print(f"{files.plants.count} plants in {files.measurements} pictures. Results are in {out}")
