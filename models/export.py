"""Networks as the stand runs them: bytes in, a few rows out, as ONNX."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu
from torch.nn.utils import fuse_conv_bn_eval

from edge.inference.networks import NETWORKS, Shapes
from edge.inference.parser_limits import MAX_OPSET
from edge.inference.portable import make_portable
from edge.wheat.detecting.detections import SAME_EAR_IOU
from models.networks.blocks import ConvBlock
from models.networks.yolov3 import STRIDES

IR_VERSION = 8  # the one that goes with MAX_OPSET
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
        self.network: Any = network


def _areas(sides: Tensor) -> Tensor:
    return sides[:, :1] * sides[:, 1:]


def _voted_peaks(scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Cells that give the same box as a neighbour share their votes, and only the best stays.

    The maps are (1, 1 or 4, height, width). This leaves the host about one row an ear.
    """
    maps = torch.cat([scores, boxes, _areas(boxes[:, 2:] - boxes[:, :2])], 1)
    padded, shifts = pad(maps, (1, 1, 1, 1)), (slice(0, -2), slice(1, -1), slice(2, None))
    around = torch.cat([padded[..., y, x] for y in shifts for x in shifts])
    their_scores, their_low, their_high, their_areas = around.split([1, 2, 2, 1], 1)
    _, low, high, areas = maps.split([1, 2, 2, 1], 1)
    shared = _areas(relu(torch.minimum(high, their_high) - torch.maximum(low, their_low)))
    votes = (shared > SAME_EAR_IOU * (areas + their_areas - shared)).float() * their_scores
    weights = votes * votes
    voted = (weights * around[:, 1:5]).sum(0, keepdim=True) / (weights.sum(0, keepdim=True) + 1e-20)
    return scores * (scores >= votes.amax(0, keepdim=True)).float(), voted


class _Wheat(_Deployed):
    outputs = ("ears",)

    def forward(self, image: Tensor) -> Tensor:
        """Rows of score, left, top, right, bottom."""
        found = self.network(image)
        scores, boxes = found.objectness.sigmoid() * found.ear_class.sigmoid(), found.boxes
        if sum(map(len, self.network.size.anchors)) == 1:  # the rows are the cells of one grid
            grid = (1, -1, image.shape[1] // STRIDES[-1], image.shape[2] // STRIDES[-1])
            scores, boxes = _voted_peaks(scores.reshape(grid), boxes.transpose(1, 2).reshape(grid))
            scores, boxes = scores.flatten(1), boxes.flatten(2).transpose(1, 2)
        return _best_rows(scores, boxes)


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
            opset_version=MAX_OPSET,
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
    make_portable(model, name)
    onnx.save(model, folder / f"{name}.onnx")
