"""One run from start to end: train, export, compare with what it started from, write the card."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress as ProgressBar
from torch import nn

from edge.core.errors import UserError
from edge.inference.networks import INT8_SUFFIX, cpu_graph, int8_path
from models import pruning
from models.export import export_onnx
from models.labels.folder import Example
from models.networks import storage
from models.quantise import quantise
from models.teaching import card
from models.teaching.evaluation import Change, Outcome, evaluate
from models.training import tasks
from models.training.loop import Plan, Progress, train

FROM_SCRATCH_RATE, FINE_TUNING_RATE = 4e-3, 5e-4
RECOVERY_SHARE = 0.6  # of the rate, after pruning
CALIBRATION_PICTURES = 48
MAX_INT8_LOSS = 0.01  # of average precision
REJECTED = "rejected"
SUFFIXES = (".onnx", INT8_SUFFIX, ".safetensors")  # the last marks a finished run

Groups = Sequence[Sequence[Example]]


def refuse_to_replace(name: str, out: Path) -> None:
    if (out / f"{name}.safetensors").exists():
        raise UserError(f"{out}: already holds {name} weights; choose another --out")


def write_weights(network: nn.Module, name: str, out: Path, images: list[np.ndarray]) -> None:
    """With an INT8 graph, if there are `images` to set its ranges."""
    out.mkdir(parents=True, exist_ok=True)
    storage.save(network, name, out)
    # From the saved file, so that the graph holds exactly the same rounded weights.
    export_onnx(storage.load(name, out), name, out)
    int8_path(out / f"{name}.onnx").unlink(missing_ok=True)
    if images:
        quantise(out / f"{name}.onnx", images)


def calibration_images(batches: tasks.Batches) -> list[np.ndarray]:
    images: list[np.ndarray] = []
    while len(images) < CALIBRATION_PICTURES:
        batch = batches(np.random.default_rng(len(images)))
        if "images" not in batch:  # stereo: ONNX Runtime has no fast INT8 kernels in 3D
            break
        images += list(batch["images"])
    return images


def _copy_weights(name: str, source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for suffix in SUFFIXES:
        (target / f"{name}{suffix}").unlink(missing_ok=True)
        if (source / f"{name}{suffix}").exists():
            shutil.copyfile(source / f"{name}{suffix}", target / f"{name}{suffix}")


def _judge_graphs(name: str, graph: Path, checked: Groups) -> list[Outcome]:
    """Of the graph that a CPU will run. The INT8 one is dropped if it loses accuracy."""
    exact, quick = (evaluate(name, path, checked) for path in (graph, int8_path(graph)))
    if Change(Outcome.together(exact), Outcome.together(quick), None).gain >= -MAX_INT8_LOSS:
        return quick
    int8_path(graph).unlink()
    return exact


def _minute(progress: Progress) -> int:
    return int(progress.seconds // 60)


def _train_showing_progress(
    network: nn.Module, task: tasks.Task, plan: Plan, checkpoint: Path
) -> list[Progress]:
    history: list[Progress] = []
    console = Console(stderr=True)
    if checkpoint.exists():
        console.print("Resuming the interrupted run.")
    with ProgressBar(console=console, refresh_per_second=1) as bar:
        line = bar.add_task("starting", total=1)

        def show(progress: Progress) -> None:
            text = f"step {progress.step}, loss {progress.loss:.3f}"
            bar.update(line, completed=progress.share_of(plan), description=text)
            # A log gets no bar, so it gets a line a minute.
            if history and not console.is_terminal and _minute(progress) > _minute(history[-1]):
                console.print(f"minute {_minute(progress)} of {plan.minutes:g}: {text}")
            history.append(progress)

        last = train(network, *task, plan, checkpoint, show)
    return [*history, last]


@dataclass(frozen=True)
class Run:
    name: str
    out: Path
    minutes: float
    weights: Path
    size: str | None
    seed: int
    learning_rate: float | None
    sparsity: float = 0.0
    prune: float = 0.0  # the share of channels that goes half way through
    changes: dict[str, bool] = field(default_factory=dict)  # to the size

    def __post_init__(self) -> None:
        refuse_to_replace(self.name, self.out)

    def _network(self) -> nn.Module:
        torch.manual_seed(self.seed)
        if self.size:
            return storage.create(self.name, self.size, **self.changes)
        if self.changes:
            raise UserError(
                "only a network that starts from scratch, with --size, can change shape"
            )
        return storage.load(self.name, self.weights)

    def _train(self, network: nn.Module, task: tasks.Task, folder: Path) -> list[Progress]:
        rate = self.learning_rate or (FROM_SCRATCH_RATE if self.size else FINE_TUNING_RATE)
        plan = Plan(self.minutes / (2 if self.prune else 1), learning_rate=rate, seed=self.seed)
        sparse = tasks.with_sparsity(task, self.sparsity)
        history = _train_showing_progress(network, sparse, plan, folder / "first")
        if self.prune:
            pruning.prune(network, self.prune, "slim")
            plan = replace(plan, learning_rate=RECOVERY_SHARE * rate, seed=self.seed + 1)
            last = history[-1]
            history += [
                Progress(last.step + later.step, last.seconds + later.seconds, later.loss)
                for later in _train_showing_progress(network, task, plan, folder / "second")
            ]
        return history

    def carry_out(
        self,
        make_task: Callable[[nn.Module], tasks.Task],
        facts: dict[str, object],
        checked: Groups = (),
    ) -> None:
        """A checkpoint is resumed only by a run with the same settings and `facts`."""
        name, network, change = self.name, self._network(), None
        task = make_task(network)
        settings = {k: v for k, v in asdict(self).items() if k not in ("name", "out", "minutes")}
        identity = hashlib.sha256(ascii((settings, facts)).encode()).hexdigest()[:8]
        checkpoints = self.out / f"{name}-{identity}.checkpoints"
        start = cpu_graph(self.weights / f"{name}.onnx")
        before = evaluate(name, start, checked) if checked else []
        checkpoints.mkdir(parents=True, exist_ok=True)
        history = self._train(network, task, checkpoints)

        outcome, kept = "The weights have not been checked.", True
        with tempfile.TemporaryDirectory() as folder:
            write_weights(network, name, trained := Path(folder), calibration_images(task[0]))
            if checked:
                change = Change.between(
                    before, _judge_graphs(name, trained / f"{name}.onnx", checked)
                )
                outcome = card.summary(name, change)
                # A new size, sparse training and pruning have other aims than a gain.
                kept = change.gain > 0 or bool(self.size or self.sparsity or self.prune)
            if not kept:
                outcome += f" So this folder holds the starting weights, and {REJECTED}/ the new."
                _copy_weights(name, trained, self.out / REJECTED)
            steps = f"{history[-1].step} steps in {history[-1].seconds / 60:.1f} minutes"
            given = {key.replace("_", " "): value for key, value in settings.items() if value}
            card.write_card(
                self.out, name, outcome, facts | given | {"training": steps}, history, change
            )
            _copy_weights(name, trained if kept else self.weights, self.out)
        shutil.rmtree(checkpoints)
        print(
            f"{outcome}\nThe folder for --weights is {self.out}. The card is {self.out / name}.md"
        )
