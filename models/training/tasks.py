"""What each network trains on, and what it minimises."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from edge.inference.networks import PLANE_PX
from models import pruning
from models.data.corn import CROP_SIZE, CornBatches
from models.data.mining import mistaken_scenery
from models.data.organs import CornPicture
from models.data.stereo import SEARCH_PX, StereoBatches
from models.data.textures import Textures
from models.data.wheat import WheatBatches, WheatPicture
from models.losses.boxes import BOX_LOSSES
from models.losses.disparity import disparity_loss
from models.losses.ears import ear_loss
from models.losses.organs import organ_loss
from models.training.loop import Batches, Objective

Task = tuple[Batches, Objective]

GPU_BATCH_FACTOR = 6


@dataclass(frozen=True)
class Recipe:
    textures: Textures = field(default_factory=Textures, repr=False)
    rendered_share: float = 0.0
    box_loss: str = "ciou"
    cropping: bool = True
    augmentation: bool = True


def _batch_size(on_cpu: int) -> int:
    return on_cpu * (GPU_BATCH_FACTOR if torch.cuda.is_available() else 1)


def wheat_task(
    network: nn.Module,
    pictures: Sequence[WheatPicture],
    recipe: Recipe,
    cutouts: Sequence[np.ndarray] = (),
) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        return ear_loss(network(batch["images"]), batch, BOX_LOSSES[recipe.box_loss])

    batches = WheatBatches(
        pictures,
        recipe.textures,
        recipe.rendered_share,
        _batch_size(12),
        recipe.cropping,
        recipe.augmentation,
        cutouts,
        mistaken_scenery(network, recipe.textures) if recipe.rendered_share else (),
    )
    return batches, objective


def corn_task(network: nn.Module, pictures: Sequence[CornPicture], recipe: Recipe) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        return organ_loss(network(batch["images"]), batch, BOX_LOSSES[recipe.box_loss])

    with torch.no_grad():
        blank = torch.zeros(1, *CROP_SIZE[::-1], 3, dtype=torch.uint8)
        priors = network.eval()(blank).priors.numpy()
    batches = CornBatches(pictures, recipe.textures, priors, recipe.rendered_share, _batch_size(6))
    return batches, objective


def stereo_task(recipe: Recipe) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        planes = torch.arange(SEARCH_PX // PLANE_PX, device=batch["left"].device)
        return disparity_loss(network(batch["left"], batch["right"], planes), batch["disparity"])

    return StereoBatches(recipe.textures, _batch_size(6)), objective


def rendered_task(name: str, network: nn.Module) -> Task:
    recipe = Recipe(rendered_share=1)
    if name == "corn":
        return corn_task(network, (), recipe)
    return wheat_task(network, (), recipe) if name == "wheat" else stereo_task(recipe)


def with_sparsity(task: Task, weight: float) -> Task:
    batches, objective = task

    def penalised(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        return objective(network, batch) + weight * pruning.sparsity(network)

    return batches, penalised if weight else objective
