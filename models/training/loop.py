"""The one training loop: seeded, time-boxed and resumable, on a CPU or a GPU."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from edge.core.errors import UserError
from models.training.cuda_graph import Replayed
from models.training.optimiser import Optimiser

Batches = Callable[[np.random.Generator], dict[str, np.ndarray]]
Objective = Callable[[nn.Module, dict[str, Tensor]], Tensor]

WARM_UP_STEPS = 60
DECAY_SHARE = 0.7
MAX_GRADIENT_NORM = 10.0
DIVERGED_LOSS = 1e4
MAX_STEPS = 10**9


@dataclass(frozen=True)
class Plan:
    minutes: float
    steps: int | None = None  # when given, the schedule follows steps and a run repeats exactly
    learning_rate: float = 4e-3
    seed: int = 0
    checkpoint_every_s: float = 20.0
    max_workers: int = 15  # that make batches for a GPU


@dataclass(frozen=True)
class Progress:
    step: int = 0
    seconds: float = 0.0
    loss: float = 0.0  # smoothed

    def share_of(self, plan: Plan) -> float:
        return self.step / plan.steps if plan.steps else self.seconds / (60 * plan.minutes)


@dataclass
class _BatchOfStep(Dataset):
    """Each step has its own seed, so resuming does not change the data."""

    batches: Batches
    seed: int

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        return self.batches(np.random.default_rng([self.seed, step]))


def _use_one_thread(_: int) -> None:
    cv2.setNumThreads(0)


def train(
    network: nn.Module,
    batches: Batches,
    objective: Objective,
    plan: Plan,
    checkpoint: Path,
    on_step: Callable[[Progress], None] = lambda _: None,
) -> Progress:
    """Train in place until the plan is spent, going on from `checkpoint` if it exists."""
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    # Without hardware support, bfloat16 is slower than FP32.
    use_bfloat16 = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if on_gpu
        else torch.cpu._is_avx512_bf16_supported()
    )
    network.to(device).train()
    optimiser = Optimiser(network, torch.bfloat16 if use_bfloat16 else torch.float32)
    progress = _restore(checkpoint, network, optimiser) if checkpoint.exists() else Progress()

    def learn(batch: dict[str, Tensor]) -> Tensor:
        network.zero_grad()
        with torch.autocast(device, torch.bfloat16, use_bfloat16, cache_enabled=False):
            loss = objective(network, batch)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        return loss.detach()

    take_step = Replayed(learn) if on_gpu else learn
    loader = DataLoader(
        _BatchOfStep(batches, plan.seed),
        batch_size=None,
        sampler=range(progress.step, MAX_STEPS),
        num_workers=min(os.cpu_count() or 1, plan.max_workers) if on_gpu else 0,
        pin_memory=on_gpu,
        worker_init_fn=_use_one_thread,
    )
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    for batch in loader:
        if progress.share_of(plan) >= 1 or progress.seconds >= 60 * plan.minutes:
            break
        step = progress.step + 1
        rate = min(step / WARM_UP_STEPS, 1, (1 - progress.share_of(plan)) / DECAY_SHARE)
        optimiser.learning_rate.fill_(plan.learning_rate * rate)
        loss = take_step(batch).item()
        if not loss < DIVERGED_LOSS:
            raise UserError(f"training diverged at step {step}; lower --learning-rate")

        smoothed = progress.loss + (loss - progress.loss) / min(step, 100)
        progress = Progress(step, time.monotonic() - started, smoothed)
        if progress.seconds - saved_at >= plan.checkpoint_every_s:
            _save(checkpoint, network, optimiser, progress)
            saved_at = progress.seconds
        on_step(progress)
    _save(checkpoint, network, optimiser, progress)
    network.cpu().eval()
    return progress


def _save(path: Path, network: nn.Module, optimiser: Optimiser, progress: Progress) -> None:
    tensors = {f"network.{name}": value for name, value in network.state_dict().items()}
    tensors |= {f"optimiser.{name}": value for name, value in optimiser.state().items()}
    tensors["progress"] = torch.tensor(
        [progress.step, progress.seconds, progress.loss], dtype=torch.float64
    )
    partial = path.with_suffix(".partial")
    save_file({name: value.cpu().contiguous() for name, value in tensors.items()}, partial)
    partial.replace(path)


def _restore(path: Path, network: nn.Module, optimiser: Optimiser) -> Progress:
    tensors = load_file(path)

    def part(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    network.load_state_dict(part("network."))
    optimiser.restore(part("optimiser."))
    step, seconds, loss = tensors["progress"].tolist()
    return Progress(int(step), seconds, loss)
