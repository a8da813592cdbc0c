"""The card that says how a folder's weights came about, and how good they are."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from models.teaching.evaluation import CONFIDENCE, MIN_GROUPS, RECALLS, SCORE_NAMES, Change
from models.training.loop import Progress


def summary(name: str, change: Change) -> str:
    before, after = change.before, change.after
    if change.interval:
        certainty = "{:.0%} interval {:+.3f} to {:+.3f}".format(CONFIDENCE, *change.interval)
    else:
        certainty = f"no interval, which needs {MIN_GROUPS} unrelated pictures to check on"
    return (
        f"The trained weights are {change.verdict}. {SCORE_NAMES[name]}: "
        f"{before.average_precision:.3f} before and {after.average_precision:.3f} after "
        f"({change.gain:+.3f}; {certainty}). "
        f"Count error: {before.count_error:.1%} before and {after.count_error:.1%} after."
    )


def _plot(path: Path, history: Sequence[Progress], change: Change | None) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    loss, *others = figure.subplots(1, 2 if change else 1, squeeze=False)[0]
    loss.plot([point.seconds / 60 for point in history], [point.loss for point in history])
    loss.set(title="Training", xlabel="minutes", ylabel="loss")
    if change:
        others[0].plot(RECALLS, change.before.precisions, "--", label="before")
        others[0].plot(RECALLS, change.after.precisions, label="after")
        others[0].set(title="On pictures not trained on", xlabel="recall", ylabel="precision")
        others[0].legend(loc="lower left")
    figure.savefig(path)


def write_card(
    folder: Path,
    name: str,
    outcome: str,
    facts: Mapping[str, object],
    history: Sequence[Progress],
    change: Change | None,
) -> None:
    _plot(folder / f"{name}.png", history, change)
    # Indented as code, since the facts hold users' file names.
    rows = [f"    {key}: {' '.join(str(value).split())}" for key, value in facts.items()]
    lines = [f"# {name}", "", outcome, "", f"![Plots]({name}.png)", "", *rows]
    (folder / f"{name}.md").write_text("\n".join(lines) + "\n", "utf-8", "backslashreplace")
