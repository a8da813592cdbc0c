"""`cropstand corn`."""

from contextlib import closing

from edge.cli.job import Job
from edge.core import traits
from edge.core.choices import Crop, RunnerSettings
from edge.corn.measuring.one_camera import NO_SCALE, Scale
from edge.corn.pipeline import CornPipeline
from edge.outputs.report.plots import PlotTable
from edge.outputs.report.reports import corn_report
from edge.outputs.report.sinks import PlantFiles
from edge.outputs.report.trial import write_trial
from edge.pipeline.base import Setup


def measure_corn(
    job: Job, runners: RunnerSettings, burst_frames: int | None = None, scale: Scale = NO_SCALE
) -> None:
    with job.results() as results:
        plots = PlotTable(results, traits.CORN_PLOT, job.layout, job.in_order)
        files = PlantFiles(results, job.layout, plots, job.overlay)
        setup = Setup(runners, job.layout.site)
        with closing(CornPipeline(setup, files, burst_frames, scale)) as pipeline:
            job.measure(results.faults, lambda _, frames: pipeline.run(frames))
        files.warn_of_rejections()
        plots.finish()
        summary = write_trial(results, Crop.corn, plots.days, job.overlay)
        results.write_report(corn_report(results, job.title, files.measurements, summary))
    print(f"{files.plants.count} plants in {files.measurements} pictures. Results are in {job.out}")
