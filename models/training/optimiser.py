"""Muon for the inner convolutions and AdamW for the rest, as one optimiser."""

import torch
from torch import Tensor, nn

from models.networks.blocks import OutputConv

WEIGHT_DECAY = 0.05


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view, not a copy, when the kernel is stored channels-last."""
    return kernel.movedim(1, -1).flatten(1)


class Optimiser:
    """Muon reaches a given loss in fewer steps than Adam, which matters most on a CPU."""

    def __init__(self, network: nn.Module) -> None:
        self._kernels = [
            layer.weight
            for layer in network.modules()
            if isinstance(layer, nn.Conv2d | nn.Conv3d)
            and not isinstance(layer, OutputConv)
            and layer.groups == 1
            and layer.out_channels > 1
        ]
        for kernel in self._kernels:
            kernel.data = kernel.data.movedim(1, -1).contiguous().movedim(-1, 1)
        # torch's Muon takes only matrices, so it updates views of the kernels.
        self._matrices = [_as_matrix(kernel.data) for kernel in self._kernels]
        taken = {id(kernel) for kernel in self._kernels}
        others = [p for p in network.parameters() if id(p) not in taken]
        self._parts = (
            torch.optim.Muon(
                self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, weight_decay=0.0, betas=(0.9, 0.99), fused=True),
        )

    def step(self, learning_rate: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, part in enumerate(self._parts)
            for index, values in part.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        saved = [part.state_dict() for part in self._parts]
        for key, value in state.items():
            number, index, name = key.split(".")
            saved[int(number)]["state"].setdefault(int(index), {})[name] = value
        for part, values in zip(self._parts, saved, strict=True):
            part.load_state_dict(values)
