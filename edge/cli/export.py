"""`cropstand export`."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from itertools import chain
from pathlib import Path

from edge.cli.job import results_in
from edge.core.choices import Crop, ExportFormat
from edge.core.clock import day_range
from edge.core.config import Config
from edge.core.errors import UserError
from edge.formats.yaml_file import read_yaml
from edge.outputs.export.brapi import brapi_records, write_brapi
from edge.outputs.export.history import PLOT_TRAITS, History
from edge.outputs.export.observations import COLUMNS, observations
from edge.outputs.export.ply import as_ply
from edge.outputs.report.reports import season_report
from edge.outputs.report.results import Results
from edge.outputs.report.stored import show_kept
from edge.outputs.report.trial import TrialSummary, write_trial
from edge.store import gone
from edge.store.archive import open_archive
from edge.trial.days import Days
from edge.trial.sheet import Sheet


def _state_gone(
    results: Results, stands: Sequence[History], formats: list[ExportFormat], ears: bool
) -> None:
    """Of what was asked for. The file goes along with the export to whoever analyses it."""
    wanted = {gone.EVERYTHING}
    for kind in formats:
        tabled = {gone.TRAITS, gone.EAR_TRAITS} if ears else {gone.TRAITS}
        wanted |= {gone.SKELETONS} if kind is ExportFormat.ply else tabled
    sentences = [
        f"{stand.config.stand}: {lost}" if len(stands) > 1 else str(lost)
        for stand in stands
        for lost in stand.archive.gone(stand.start, stand.end)
        if lost.what in wanted
    ]
    if sentences:
        results.open("gone.txt").writelines(f"{sentence}\n" for sentence in sentences)
    for sentence in sentences:
        results.warn(sentence)


def _write_skeletons(results: Results, stands: Sequence[History]) -> int:
    count = 0
    for stand in stands:
        folder = f"stand-{stand.config.stand}/" if len(stands) > 1 else ""
        for skeleton in stand.messages("corn/skeleton"):
            if skeleton["stem"]["mm"]:
                day, hour = skeleton["time"][:19].replace(":", "").split("T")
                name = f"{folder}{day}/{hour}-plant{skeleton['plant']}-{skeleton['sequence']}.ply"
                results.place(name).write_text(as_ply(skeleton))
                count += 1
    return count


def _write_observations(results: Results, stands: Sequence[History], ears: bool) -> int:
    table = results.table("observations", COLUMNS, details=True)
    for stand in stands:
        for observation in observations(stand, ears):
            table.add(observation)
    return table.count


def _write_seasons(results: Results, stands: Sequence[History]) -> dict[str, TrialSummary]:
    """By folder, for each crop that the stores hold: a stand's crop may have changed since."""
    crops = {}
    for crop in Crop:
        days = Days(PLOT_TRAITS[crop], in_order=True)
        for stand in stands:
            if undated := stand.add_to(days, crop):
                results.warn(
                    f"{stand.config.stand}: days.csv leaves out {undated} measurements, "
                    "made while the clock was not set"
                )
        if days.finish():
            crops[crop] = days
    folders = {f"{crop.value}/" if len(crops) > 1 else "": crop for crop in crops}
    return {
        folder: write_trial(results, crop, crops[crop], True, folder)
        for folder, crop in folders.items()
    }


def _read_stands(paths: Sequence[Path]) -> list[Config]:
    configs = [read_yaml(path, Config) for path in paths]
    for index, config in enumerate(configs):
        for path, other in zip(paths, configs[:index], strict=False):
            if config.storage.directory.resolve() == other.storage.directory.resolve():
                cause = "storage.directory; point each at its own stand's copy"
            elif config.stand == other.stand:
                cause = "stand name"
            else:
                continue
            raise UserError(f"{path} and {paths[index]} have the same {cause}")
    return configs


def export_stands(
    config_paths: Sequence[Path],
    out: Path,
    formats: list[ExportFormat],
    first: date | None = None,
    last: date | None = None,
    ears: bool = False,
    trial: Path | None = None,
) -> None:
    configs, sheet, counts = _read_stands(config_paths), Sheet(trial) if trial else None, {}
    with ExitStack() as stack:
        stands = [
            History(
                config,
                stack.enter_context(open_archive(config.storage.directory)),
                *day_range(first, last, config.timezone),
                sheet,
            )
            for config in configs
        ]
        results = stack.enter_context(results_in(out, sheet))
        seasons = {}
        if ExportFormat.csv in formats:
            counts["rows"] = _write_observations(results, stands, ears)
            seasons = _write_seasons(results, stands)
        if ExportFormat.brapi in formats:
            records = (brapi_records(observations(stand, ears), stand.config) for stand in stands)
            file = results.open("observations.json")
            counts["BrAPI observations"] = write_brapi(file, chain.from_iterable(records))
        if ExportFormat.ply in formats:
            counts["skeletons"] = _write_skeletons(results, stands)
        _state_gone(results, stands, formats, ears)
        if not any(counts.values()):
            stores = ", ".join(str(config.storage.directory) for config in configs)
            raise UserError(f"{stores}: holds nothing to export for those days")
        if sheet:
            sheet.refuse_if_unused()
            for doubt in sheet.doubts():
                results.warn(doubt)
        for stand in stands if seasons else ():
            show_kept(results, stand.config, stand.archive, stand.start, stand.end)
        for folder, summary in seasons.items():
            results.write_report(season_report(results, summary, folder), folder)
    print(f"Wrote {', '.join(f'{count:,} {what}' for what, count in counts.items())} to {out}")
