"""Hard negatives: the scenery that a network most takes for wheat."""

import heapq

import numpy as np
import torch
from torch import nn

from models.data.textures import Textures
from models.data.wheat import scenery

CROPS_PER_PHOTO, KEPT_SHARE = 8, 0.15


@torch.no_grad()
def mistaken_scenery(network: nn.Module, textures: Textures) -> list[np.ndarray]:
    def best_logit(image: np.ndarray) -> float:
        return network(torch.from_numpy(image)[None]).objectness.max().item()

    network.eval()
    rng, count = np.random.default_rng(torch.initial_seed()), CROPS_PER_PHOTO * len(textures.photos)
    crops = (scenery(rng, textures) for _ in range(count))
    return heapq.nlargest(int(KEPT_SHARE * count), crops, best_logit)
