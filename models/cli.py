"""The `cropstand-train` command."""

import hashlib
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from torch import nn

from edge.capture.pictures import list_pictures, read_picture
from edge.core.choices import Crop
from edge.inference.networks import NETWORKS, SHIPPED_WEIGHTS, cpu_graph
from models import pruning
from models.data.cutouts import cut_ears, read_cutouts, write_cutouts
from models.data.textures import Textures, read_panoramas
from models.labels.folder import Example, read_examples
from models.labels.splits import kin_groups, refuse_repeats, split
from models.losses.boxes import BOX_LOSSES
from models.networks import storage
from models.teaching import evaluation, examples
from models.teaching.run import Groups, Run, calibration_images, refuse_to_replace, write_weights
from models.training import tasks

app = typer.Typer(
    help="Teach cropstand's networks your own field; prune, evaluate and export them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Name = Enum("Name", {name: name for name in NETWORKS}, type=str)  # type: ignore[misc]
BoxLoss = Enum("BoxLoss", {name: name for name in BOX_LOSSES}, type=str)  # type: ignore[misc]
Method = Enum("Method", {name: name for name in pruning.METHODS}, type=str)  # type: ignore[misc]

DATA_HELP = "Folder of pictures with LabelMe, VOC, YOLO or COCO labels."
Data = Annotated[Path, typer.Argument(help=DATA_HELP)]
Out = Annotated[Path, typer.Option(help="Folder for the new weights.")]
Minutes = Annotated[float, typer.Option(min=0.001, help="Training time, over all resumed runs.")]
Weights = Annotated[Path, typer.Option(help="Weights to start from.", show_default="shipped")]
Check = Annotated[
    Path | None, typer.Option(help="Labelled pictures to check on.", show_default="a fifth of DATA")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", help="A label that means an ear, if there are several."),
]
Size = Annotated[
    str | None, typer.Option(help="Start from scratch at this size, such as slim or paper.")
]
Seed = Annotated[int, typer.Option(min=0, max=10**6)]
Rate = Annotated[
    float | None,
    typer.Option(min=0, help="Peak learning rate.", show_default="0.004 from scratch, else 0.0005"),
]
Rendered = Annotated[
    float, typer.Option(min=0, max=1, help="Share of rendered scenes in training.")
]
Sparsity = Annotated[
    float, typer.Option(min=0, help="Weight of the penalty that prepares for pruning.")
]
Prune = Annotated[
    float, typer.Option(min=0, max=0.9, help="Share of the channels to remove half way through.")
]
Panoramas = Annotated[Path | None, typer.Option(help="Folder of .hdr panoramas, for backgrounds.")]
Photos = Annotated[
    Path | None, typer.Option(help="Folder of photos without the crop, for backgrounds.")
]


def _textures(photos: Path | None, panoramas: Path | None) -> Textures:
    return Textures(
        [read_picture(path) for path in list_pictures(photos)] if photos else (),
        read_panoramas(panoramas) if panoramas else (),
    )


def _labelled(
    crop: str, data: Path, check: Path | None, labels: Sequence[str] = ()
) -> tuple[list[Example], Groups, dict[str, object]]:
    """Those to train on, the groups to check on, and what the card says of them."""
    everything = read_examples(data, crop, labels)
    if check:
        trained, checked = everything, kin_groups(read_examples(check, crop, labels))
        refuse_repeats(trained, [example for group in checked for example in group])
    else:
        trained, checked = split(everything)
    count = sum(map(len, checked))
    print(f"Training on {len(trained)} pictures, and checking on {count} others.", flush=True)
    digest = hashlib.sha256(ascii([(e.path, len(e.truth)) for e in trained]).encode()).hexdigest()
    facts: dict[str, object] = {
        "trained on": f"{len(trained)} pictures of {data} ({digest[:8]})",
        "checked on": ", ".join(str(example.path) for group in checked for example in group),
    }
    return trained, checked, facts


@app.command()
def wheat(
    data: Data,
    out: Out,
    minutes: Minutes = 10,
    check: Check = None,
    labels: Labels = None,
    weights: Weights = SHIPPED_WEIGHTS,
    size: Size = None,
    seed: Seed = 0,
    learning_rate: Rate = None,
    sparsity: Sparsity = 0,
    prune: Prune = 0,
    box_loss: BoxLoss = BoxLoss["ciou"],
    cropping: Annotated[bool, typer.Option(help="Else whole pictures are shrunk.")] = True,
    augmentation: bool = True,
    rendered: Rendered = 0,
    cutouts: Annotated[
        Path | None, typer.Option(help="Folder of ears from `cut`, for rendered side views.")
    ] = None,
    photos: Photos = None,
    panoramas: Panoramas = None,
) -> None:
    """Train the detector on boxes around ears, or around their tips."""
    run = Run("wheat", out, minutes, weights, size, seed, learning_rate, sparsity, prune)
    trained, checked, facts = _labelled("wheat", data, check, labels or ())
    textures = _textures(photos, panoramas)
    recipe = tasks.Recipe(textures, rendered, box_loss.value, cropping, augmentation)
    ears = read_cutouts(cutouts) if cutouts else []
    pictures = [examples.wheat_picture(each) for each in trained]
    facts |= {"recipe": recipe, "cut-out ears": len(ears), "backgrounds": len(textures.photos)}
    run.carry_out(lambda network: tasks.wheat_task(network, pictures, recipe, ears), facts, checked)


@app.command()
def cut(
    data: Data,
    out: Annotated[Path, typer.Option(help="Folder for the ears.")],
    labels: Labels = None,
) -> None:
    """Cut the boxed wheat ears out, for `wheat --cutouts`. Needs the transformers package."""
    pictures = map(examples.wheat_picture, read_examples(data, "wheat", labels or ()))
    count = write_cutouts(cut_ears((picture.image, picture.boxes) for picture in pictures), out)
    print(f"Wrote {count} ears to {out}")


@app.command()
def corn(
    out: Out,
    data: Annotated[
        Path | None, typer.Argument(help=DATA_HELP, show_default="rendered only")
    ] = None,
    minutes: Minutes = 10,
    check: Check = None,
    weights: Weights = SHIPPED_WEIGHTS,
    size: Size = None,
    seed: Seed = 0,
    learning_rate: Rate = None,
    sparsity: Sparsity = 0,
    prune: Prune = 0,
    box_loss: BoxLoss = BoxLoss["mpdiou"],
    slim_neck: Annotated[bool, typer.Option(help="Else YOLOv7-Pose's. Needs --size.")] = True,
    rendered: Rendered = 0.5,
    photos: Photos = None,
    panoramas: Panoramas = None,
) -> None:
    """Train SlimPose on labelled stems and leaves, mixed with rendered plants."""
    changes = {} if slim_neck else {"slim_neck": False}
    run = Run("corn", out, minutes, weights, size, seed, learning_rate, sparsity, prune, changes)
    recipe = tasks.Recipe(_textures(photos, panoramas), rendered if data else 1, box_loss.value)
    if data:
        trained, checked, facts = _labelled("corn", data, check)
    elif check:
        trained = []
        checked = kin_groups(read_examples(check, "corn"))
        facts = {"checked on": check}
    else:
        trained, checked, facts = [], examples.rendered_corn(), {"checked on": "rendered plants"}
    pictures = [examples.corn_picture(example) for example in trained]
    facts |= {"recipe": recipe}
    run.carry_out(lambda network: tasks.corn_task(network, pictures, recipe), facts, checked)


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
    Run("stereo", out, minutes, weights, size, seed, learning_rate).carry_out(lambda _: task, {})


@app.command()
def evaluate(
    crop: Crop,
    data: Data,
    weights: Annotated[Path, typer.Option(show_default="shipped")] = SHIPPED_WEIGHTS,
    labels: Labels = None,
) -> None:
    """Check a folder's labels, and score weights on all its pictures."""
    graph = cpu_graph(NETWORKS[crop.value].graph_path(weights))
    labelled = read_examples(data, crop.value, labels or ())
    (outcome,) = evaluation.evaluate(crop.value, graph, [labelled])
    print(
        f"{evaluation.SCORE_NAMES[crop.value]} {outcome.average_precision:.3f}, "
        f"count error {outcome.count_error:.1%}, on {len(labelled)} pictures"
    )


def _write(network: nn.Module, name: str, out: Path) -> None:
    batches, _ = tasks.rendered_task(name, network)
    write_weights(network, name, out, calibration_images(batches))
    print(f"Wrote the {name} weights and graphs to {out}")


@app.command()
def prune(
    name: Name,
    out: Out,
    weights: Weights = SHIPPED_WEIGHTS,
    share: Annotated[float, typer.Option(min=0, max=0.9, help="Of the prunable channels.")] = 0.25,
    method: Method = Method["slim"],
) -> None:
    """Remove weak channels. Train with --sparsity before, and without it afterwards."""
    refuse_to_replace(name.value, out)
    network = storage.load(name.value, weights)
    before = sum(p.numel() for p in network.parameters())
    pruning.prune(network, share, method.value)
    print(f"{before:,} parameters, now {sum(p.numel() for p in network.parameters()):,}")
    _write(network, name.value, out)


@app.command()
def export(name: Name, out: Out, weights: Weights = SHIPPED_WEIGHTS) -> None:
    """Write a network's ONNX graphs from its safetensors file."""
    if out.resolve() != weights.resolve():
        refuse_to_replace(name.value, out)
    _write(storage.load(name.value, weights), name.value, out)
