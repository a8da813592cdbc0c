"""`cropstand bench`."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from edge.core import timing
from edge.core.choices import Crop, RunnerSettings
from edge.stand.bench import Frames, Timings, time_job


def stage_table(crop: Crop, runs: dict[str, Timings]) -> Table:
    first = next(iter(runs.values()))
    table = Table(
        "ms a frame",
        *(Column(Text(name), justify="right") for name in runs),
        title=f"{crop.value} on {first.backend}",
        min_width=50,
    )
    stages = dict.fromkeys(name for run in runs.values() for name in run.stages_ms)
    host = [name for name in stages if name not in (timing.DECODING, timing.NETWORK, timing.OTHER)]
    rows = {
        **{
            name: [f"{run.stages_ms.get(name, 0):.2f}" for run in runs.values()]
            for name in (timing.DECODING, timing.NETWORK, *host, timing.OTHER)
        },
        "host: all but the first two": [f"{run.host_ms:.2f}" for run in runs.values()],
        "whole job, overlapped": [f"{run.whole_ms:.2f}" for run in runs.values()],
        "frames a second": [f"{1000 / run.whole_ms:.1f}" for run in runs.values()],
        "ears" if crop is Crop.wheat else "plants": [str(run.found) for run in runs.values()],
    }
    for name, cells in rows.items():
        table.add_row(name, *cells, end_section=name in (timing.NETWORK, timing.OTHER))
    return table


def print_timings(crop: Crop, scenes: dict[str, Frames], settings: RunnerSettings) -> None:
    with Console(stderr=True).status(f"Timing {crop.value}"):
        runs = {name: time_job(crop, frames, settings) for name, frames in scenes.items()}
    Console().print(stage_table(crop, runs))
