"""`cropstand compare`."""

from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from edge.cli.job import results_in
from edge.core.errors import UserError
from edge.outputs.report.figures import agreement_figure
from edge.outputs.report.overlays import Overlay
from edge.outputs.report.reports import plain_report
from edge.ruler.agreement import by_trait, errors, pair_up
from edge.ruler.manual import read_measurements

HEADINGS = (
    "trait",
    "pairs",
    "error %",
    "paper %",
    "MAE",
    "bias",
    "RMSE",
    "R²",
    "unpaired",
)


def compare_with_ruler(results_path: Path, sheet: Path, out: Path) -> None:
    if out.resolve() == (results_path.parent if results_path.is_file() else results_path).resolve():
        raise UserError(f"{out}: holds the results, which this would replace; choose another --out")
    pairs = pair_up(read_measurements(sheet), results_path)
    values = by_trait(pairs)
    rows = [
        {
            "trait": trait,
            **errors(trait, paired),
            "unpaired": sum(pair.trait == trait for pair in pairs) - len(paired),
        }
        for trait, paired in values.items()
    ]
    shown = Table(*(Column(name, no_wrap=True) for name in HEADINGS), box=None, pad_edge=False)
    with results_in(out) as results:
        table = results.table("errors", list(rows[0]))
        for row in rows:
            table.add(row)
            shown.add_row(*("" if cell is None else str(cell) for cell in row.values()))
        keys = dict.fromkeys((name for pair in pairs for name, _ in pair.key), None)
        table = results.table("pairs", [*keys, "trait", "manual", "measured", "reason"])
        for pair in pairs:
            both = {"manual": round(pair.manual, 4), "measured": pair.measured}
            table.add(keys | dict(pair.key) | both | {"trait": pair.trait, "reason": pair.missing})
        results.save_picture("scatter.png", scatter := agreement_figure(values))
        results.show("scatter.png", Overlay(scatter))
        results.write_report(plain_report(results, f"Against {sheet.name}"))
    Console().print(shown)
    unpaired = sum(pair.measured is None for pair in pairs)
    print(f"{unpaired} of {len(pairs)} measurements have no partner. Results are in {out}")
