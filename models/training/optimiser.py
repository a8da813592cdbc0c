"""Muon for the inner convolutions and AdamW for the rest, as one optimiser."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from models.networks.blocks import OutputConv

WEIGHT_DECAY, MOMENTUM = 0.05, 0.95
ADAM_STEP_RMS = 0.2  # Muon's steps are scaled to this, so that one learning rate suits both
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    result = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = result @ result.mT
        terms = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, terms, result, beta=linear)
    return result


class Optimiser:
    """Muon reaches a given loss in fewer steps than Adam, which matters most on a CPU.

    torch's own Muon takes its rate as a number, which a CUDA graph would freeze.
    """

    def __init__(self, network: nn.Module, precision: torch.dtype) -> None:
        alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for layer in network.modules():
            if (
                isinstance(layer, nn.Conv2d | nn.Conv3d)
                and not isinstance(layer, OutputConv)
                and layer.groups == 1
                and layer.out_channels > 1
            ):
                layer.weight.data = layer.weight.data.movedim(1, -1).contiguous().movedim(-1, 1)
                alike[layer.weight.shape].append(layer.weight)
        self._groups, self._precision = list(alike.values()), precision
        self._momenta = [torch.stack(group).detach().flatten(2).zero_() for group in self._groups]
        taken = {id(kernel) for group in self._groups for kernel in group}
        others = [p for p in network.parameters() if id(p) not in taken]
        self.learning_rate = others[0].new_zeros(())
        self._adam = torch.optim.AdamW(
            others,
            self.learning_rate,
            betas=(0.9, 0.99),
            weight_decay=0.0,
            fused=True,
            capturable=others[0].is_cuda,
        )

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        for group, momentum in zip(self._groups, self._momenta, strict=True):
            gradients = torch.stack([kernel.grad for kernel in group]).flatten(2)  # type: ignore[misc]
            ahead = gradients.lerp(momentum.lerp_(gradients, 1 - MOMENTUM), MOMENTUM)
            kernels = torch.stack(group)
            update = _orthogonalised(ahead.to(self._precision)).reshape(kernels.shape)
            size = ADAM_STEP_RMS * max(ahead.shape[1:]) ** 0.5
            kernels -= self.learning_rate * (WEIGHT_DECAY * kernels).add_(update, alpha=size)
            for kernel, moved in zip(group, kernels, strict=True):
                kernel.copy_(moved)

    def state(self) -> dict[str, Tensor]:
        return {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)} | {
            f"{name}.{index}": value
            for index, values in self._adam.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        adam = self._adam.state_dict()
        for key, value in state.items():
            name, index = key.split(".")
            if name == "muon":
                self._momenta[int(index)].copy_(value)
            else:
                adam["state"].setdefault(int(index), {})[name] = value
        self._adam.load_state_dict(adam)
        self._adam.param_groups[0]["lr"] = self.learning_rate
