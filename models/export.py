"""Networks as the stand runs them: bytes in, a few rows out, as ONNX."""

import copy
import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils import fuse_conv_bn_eval

from edge.inference.networks import NETWORKS, Shapes
from models.networks.blocks import ConvBlock

OPSET, IR_VERSION = 17, 8  # the newest that TensorRT 8.6 parses
TOP_ROWS = 3072  # TensorRT's TopK stops at 3840


def _best_rows(scores: Tensor, *columns: Tensor) -> Tensor:
    """The highest-scoring rows of one picture, best first, with the score in front."""
    # Padding gives a small picture enough rows to choose from.
    best, order = pad(scores[0], (0, TOP_ROWS)).topk(TOP_ROWS)
    order = torch.where(best > 0, order, 0)
    return torch.cat([best[:, None], *(c[0].index_select(0, order) for c in columns)], 1)


class _Deployed(nn.Module):
    outputs: tuple[str, ...]

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network


class _Wheat(_Deployed):
    outputs = ("ears",)

    def forward(self, image: Tensor) -> Tensor:
        """Rows of score, left, top, right, bottom."""
        found = self.network(image)
        return _best_rows(found.objectness.sigmoid() * found.ear_class.sigmoid(), found.boxes)


class _Corn(_Deployed):
    outputs = ("votes", "ridges")

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of score, leaf probability, cell x and y, box, then x, y and spread per point."""
        found = self.network(image)
        points = torch.cat([found.points, found.log_spreads.exp()[..., None]], -1).flatten(2)
        columns = (
            found.is_leaf.sigmoid()[..., None],
            found.priors[None, :, :2],
            found.boxes,
            points,
        )
        return _best_rows(found.objectness.sigmoid(), *columns), found.ridges[0].sigmoid()


class _Stereo(_Deployed):
    outputs = ("disparity",)

    def forward(self, left: Tensor, right: Tensor, planes: Tensor) -> Tensor:
        return self.network(left, right, planes).disparity[0]


def deployed(network: nn.Module, name: str) -> _Deployed:
    network = copy.deepcopy(network).eval()
    # The exporter leaves batch norm unfolded in layers that both eyes share.
    for block in network.modules():
        if isinstance(block, ConvBlock):
            block[0], block[1] = fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()
    return {"wheat": _Wheat, "corn": _Corn, "stereo": _Stereo}[name](network).eval()


def blank_inputs(shapes: Shapes) -> tuple[Tensor, ...]:
    return tuple(
        torch.zeros(shape, dtype=torch.int32 if name == "planes" else torch.uint8)
        for name, shape in shapes.items()
    )


def export_onnx(network: nn.Module, name: str, folder: Path) -> None:
    module, shapes = deployed(network, name), NETWORKS[name].input_shapes(320, 448, 128)
    free = torch.export.Dim.DYNAMIC
    for talkative in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            blank_inputs(shapes),
            input_names=list(shapes),
            output_names=list(module.outputs),
            dynamic_shapes=[
                {0: free} if len(shape) == 1 else {1: free, 2: free} for shape in shapes.values()
            ],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter records source paths of the computer it ran on.
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    model.ir_version = IR_VERSION
    onnx.save(model, folder / f"{name}.onnx")
