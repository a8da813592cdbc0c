"""The `cropstand-train` command."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated

import torch
import typer
from rich.console import Console
from rich.progress import Progress as ProgressBar
from torch import Tensor, nn

from edge.capture.pictures import list_pictures, read_picture
from edge.errors import UserError, run_command
from edge.inference.networks import SHIPPED_WEIGHTS
from models import pruning
from models.data.labels import read_yolo_folder
from models.data.textures import Textures, read_panoramas
from models.export import export_onnx
from models.networks import storage
from models.training import tasks
from models.training.loop import Plan, Progress, train

app = typer.Typer(
    help="Train, prune and export cropstand's networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path, typer.Option(help="Folder for the new weights.")]
Minutes = Annotated[float, typer.Option(min=0.001, help="Training time, over all resumed runs.")]
Weights = Annotated[Path, typer.Option(help="Weights to start from.", show_default="shipped")]
Size = Annotated[str | None, typer.Option(help="Start from scratch at this size: slim or paper.")]
Seed = Annotated[int, typer.Option(min=0)]
Rate = Annotated[
    float | None,
    typer.Option(min=0, help="Peak learning rate.", show_default="0.004 from scratch, else 0.001"),
]
Sparsity = Annotated[
    float, typer.Option(min=0, help="Weight of the penalty that prepares for pruning.")
]
Panoramas = Annotated[Path | None, typer.Option(help="Folder of .hdr panoramas, for backgrounds.")]
Photos = Annotated[
    Path | None, typer.Option(help="Folder of photos with no corn, for backgrounds.")
]


class Name(str, Enum):
    wheat = "wheat"
    corn = "corn"
    stereo = "stereo"


def _textures(photos: Path | None, panoramas: Path | None) -> Textures:
    return Textures(
        [read_picture(path) for path in list_pictures(photos)] if photos else (),
        read_panoramas(panoramas) if panoramas else (),
    )


def _write(network: nn.Module, name: str, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    storage.save(network, name, out)
    # From the saved file, so that the graph holds exactly the same rounded weights.
    export_onnx(storage.load(name, out), name, out)
    print(f"Wrote {name}.safetensors and {name}.onnx to {out}")


@dataclass(frozen=True)
class _Run:
    name: str
    out: Path
    minutes: float
    weights: Path
    size: str | None
    seed: int
    learning_rate: float | None
    sparsity: float = 0.0

    def train(self, make_task: Callable[[nn.Module], tasks.Task]) -> None:
        if self.out.resolve() == self.weights.resolve():
            raise UserError(f"{self.out}: holds the starting weights; choose another --out")
        torch.manual_seed(self.seed)
        network = (
            storage.create(self.name, self.size)
            if self.size
            else storage.load(self.name, self.weights)
        )
        batches, objective = make_task(network)

        def penalised(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
            return objective(network, batch) + self.sparsity * pruning.sparsity(network)

        rate = self.learning_rate or (4e-3 if self.size else 1e-3)
        plan = Plan(self.minutes, learning_rate=rate, seed=self.seed)
        self.out.mkdir(parents=True, exist_ok=True)
        checkpoint = self.out / f"{self.name}.checkpoint"
        with ProgressBar(console=Console(stderr=True), refresh_per_second=1) as bar:
            task = bar.add_task("starting", total=1)

            def show(progress: Progress) -> None:
                text = f"step {progress.step}, loss {progress.loss:.3f}"
                bar.update(task, completed=progress.share_of(plan), description=text)

            train(
                network, batches, penalised if self.sparsity else objective, plan, checkpoint, show
            )
        _write(network, self.name, self.out)
        # A later run into this folder is a new one, not this one resumed.
        checkpoint.unlink()


@app.command()
def wheat(
    data: Annotated[Path, typer.Argument(help="Folder with images/ and YOLO text labels/.")],
    out: Out,
    minutes: Minutes = 10,
    weights: Weights = SHIPPED_WEIGHTS,
    size: Size = None,
    seed: Seed = 0,
    learning_rate: Rate = None,
    sparsity: Sparsity = 0,
    panoramas: Panoramas = None,
) -> None:
    """Train the ear detector on labelled photos, mixed with rendered side views."""
    task = tasks.wheat_task(read_yolo_folder(data), tasks.Recipe(_textures(None, panoramas), 0.15))
    _Run("wheat", out, minutes, weights, size, seed, learning_rate, sparsity).train(lambda _: task)


@app.command()
def corn(
    out: Out,
    minutes: Minutes = 10,
    weights: Weights = SHIPPED_WEIGHTS,
    size: Size = None,
    seed: Seed = 0,
    learning_rate: Rate = None,
    sparsity: Sparsity = 0,
    photos: Photos = None,
    panoramas: Panoramas = None,
) -> None:
    """Train SlimPose on rendered corn."""
    run = _Run("corn", out, minutes, weights, size, seed, learning_rate, sparsity)
    run.train(
        lambda network: tasks.corn_task(
            network, (), tasks.Recipe(_textures(photos, panoramas), 1, "mpdiou")
        )
    )


@app.command()
def stereo(
    out: Out,
    minutes: Minutes = 10,
    weights: Weights = SHIPPED_WEIGHTS,
    size: Size = None,
    seed: Seed = 0,
    learning_rate: Rate = None,
    photos: Photos = None,
    panoramas: Panoramas = None,
) -> None:
    """Train PSMNet on rendered stereo pairs."""
    task = tasks.stereo_task(tasks.Recipe(_textures(photos, panoramas)))
    _Run("stereo", out, minutes, weights, size, seed, learning_rate).train(lambda _: task)


@app.command()
def prune(
    name: Name,
    out: Out,
    weights: Weights = SHIPPED_WEIGHTS,
    share: Annotated[float, typer.Option(min=0, max=0.9, help="Of the prunable channels.")] = 0.25,
    method: Annotated[str, typer.Option(help=", ".join(pruning.METHODS))] = "slim",
) -> None:
    """Remove weak channels. Train with --sparsity before, and without it afterwards."""
    if method not in pruning.METHODS:
        raise UserError(f"no method named {method!r}; choose from {', '.join(pruning.METHODS)}")
    network = storage.load(name.value, weights)
    before = sum(p.numel() for p in network.parameters())
    pruning.prune(network, share, method)
    print(f"{before:,} parameters, now {sum(p.numel() for p in network.parameters()):,}")
    _write(network, name.value, out)


@app.command()
def export(name: Name, out: Out, weights: Weights = SHIPPED_WEIGHTS) -> None:
    """Write a network's ONNX graph from its safetensors file."""
    _write(storage.load(name.value, weights), name.value, out)


def main() -> None:
    run_command(app)
