"""`cropstand export`."""

import logging
from datetime import date
from pathlib import Path

from edge.cli.job import results_in
from edge.core.choices import ExportFormat
from edge.core.clock import day_range
from edge.core.config import Config
from edge.core.errors import UserError
from edge.formats.yaml_file import read_yaml
from edge.outputs.export.brapi import write_brapi
from edge.outputs.export.observations import COLUMNS, observations
from edge.outputs.export.ply import as_ply
from edge.outputs.report.results import Results
from edge.store import gone
from edge.store.archive import Archive, open_archive

log = logging.getLogger(__name__)


def _state_gone(
    results: Results, stretches: list[gone.Gone], formats: list[ExportFormat], ears: bool
) -> None:
    """Of what was asked for. The file goes along with the export to whoever analyses it."""
    wanted = {gone.EVERYTHING}
    for kind in formats:
        tabled = {gone.TRAITS, gone.EAR_TRAITS} if ears else {gone.TRAITS}
        wanted |= {gone.SKELETONS} if kind is ExportFormat.ply else tabled
    if sentences := [str(lost) for lost in stretches if lost.what in wanted]:
        results.open("gone.txt").writelines(f"{sentence}\n" for sentence in sentences)
    for sentence in sentences:
        log.warning("%s", sentence)


def _write_skeletons(results: Results, archive: Archive, start: float, end: float) -> int:
    count = 0
    for skeleton in archive.between("corn/skeleton", start, end):
        if skeleton["stem"]["mm"]:
            day, hour = skeleton["time"][:19].split("T")
            path = (
                results.folder
                / day
                / f"{hour.replace(':', '')}-plant{skeleton['plant']}-{skeleton['sequence']}.ply"
            )
            path.parent.mkdir(exist_ok=True)
            path.write_text(as_ply(skeleton))
            count += 1
    return count


def export_store(
    config_path: Path,
    out: Path,
    formats: list[ExportFormat],
    first: date | None,
    last: date | None,
    ears: bool,
) -> None:
    config, counts = read_yaml(config_path, Config), {}
    start, end = day_range(first, last)
    with open_archive(config.storage.directory) as archive, results_in(out) as results:
        for kind in dict.fromkeys(formats):
            values = (
                own | {"study": config.study.name}
                for own in observations(archive, start, end, ears)
            )
            if kind is ExportFormat.csv:
                table = results.table("observations", COLUMNS)
                for own in values:
                    table.add(own)
                counts["rows"] = table.count
            elif kind is ExportFormat.brapi:
                counts["BrAPI observations"] = write_brapi(
                    results.open("observations.json"), values, config
                )
            else:
                counts["skeletons"] = _write_skeletons(results, archive, start, end)
        _state_gone(results, archive.gone(start, end), formats, ears)
        if not any(counts.values()):
            raise UserError(f"{config.storage.directory}: holds nothing to export for those days")
    print(f"Wrote {', '.join(f'{count:,} {what}' for what, count in counts.items())} to {out}")
