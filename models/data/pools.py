"""Rendered things are slow to make, so training keeps pools of them and draws from those."""

import torch
from numpy.random import Generator
from torch.utils.data import get_worker_info


def pool_seed(rng: Generator, pool_size: int) -> int:
    """A seed from this process's part of a pool. torch seeds each of its workers differently."""
    worker = get_worker_info()
    part_size = pool_size // (worker.num_workers if worker else 1) + 1
    return torch.initial_seed() % 2**32 * pool_size + int(rng.integers(part_size))
