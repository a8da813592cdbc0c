"""What each network trains on, and what it minimises."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edge.inference.networks import PLANE_PX
from models.data.corn import CROP_SIZE, CornBatches
from models.data.stereo import SEARCH_PX, StereoBatches
from models.data.textures import Textures
from models.data.wheat import LabelledPicture, WheatBatches
from models.losses.disparity import disparity_loss
from models.losses.ears import ear_loss
from models.losses.organs import organ_loss
from models.training.loop import Batches, Objective

Task = tuple[Batches, Objective]


def wheat_task(pictures: Sequence[LabelledPicture], textures: Textures) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        return ear_loss(network(batch["images"]), batch["boxes"])

    return WheatBatches(pictures, textures), objective


def corn_task(network: nn.Module, textures: Textures) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        return organ_loss(network(batch["images"]), batch)

    with torch.no_grad():
        blank = torch.zeros(1, *CROP_SIZE[::-1], 3, dtype=torch.uint8)
        priors = network.eval()(blank).priors.numpy()
    return CornBatches(textures, priors), objective


def stereo_task(textures: Textures) -> Task:
    def objective(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        planes = torch.arange(SEARCH_PX // PLANE_PX, device=batch["left"].device)
        return disparity_loss(network(batch["left"], batch["right"], planes), batch["disparity"])

    return StereoBatches(textures), objective
