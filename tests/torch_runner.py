"""A deployed module behind the runner interface, with no export."""

import torch

from edge.inference.runner import Runner
from models.export import deployed
from models.networks.blocks import OutputConv


class TorchRunner(Runner):
    """With `half`, every convolution is in FP16 and decoding in FP32, as in an engine."""

    backend = "pytorch"

    def __init__(self, network, name, device="cpu", half=False):
        self.module, self._device, self._half = deployed(network, name).to(device), device, half
        for layer in self.module.modules() if half else ():
            if isinstance(layer, torch.nn.Conv2d | torch.nn.Conv3d | torch.nn.ConvTranspose3d):
                layer.half()
            if isinstance(layer, OutputConv):
                layer.forward = lambda values, layer=layer: torch.nn.Conv2d.forward(
                    layer, values
                ).float()

    @torch.no_grad()
    def forward(self, inputs):
        with torch.autocast(self._device, torch.float16, self._half, cache_enabled=False):
            outputs = self.module(*inputs.values())
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return dict(zip(self.module.outputs, outputs, strict=True))

    def _start(self, inputs):
        tensors = {
            name: torch.from_numpy(values).to(self._device) for name, values in inputs.items()
        }
        outputs = {name: values.cpu().numpy() for name, values in self.forward(tensors).items()}
        return lambda: outputs

    def close(self):
        del self.module
