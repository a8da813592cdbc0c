"""The three exported graphs: where their files are, and what shapes they take."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.core.errors import UserError

SHIPPED_WEIGHTS = Path(__file__).parents[2] / "models" / "weights"
PADDING_GREY = 114
INT8_SUFFIX = ".int8.onnx"
# OpenCV's numbers for AVX2 and Arm's dot product. An x86 with neither takes twice as long in INT8.
FAST_INT8_FEATURES = (11, 101)

Shapes = dict[str, tuple[int, ...]]


def int8_path(graph: Path) -> Path:
    return graph.with_suffix(INT8_SUFFIX)


def cpu_graph(graph: Path) -> Path:
    """The graph's quantised twin, where it has one and this processor runs that faster."""
    is_faster = any(map(cv2.checkHardwareSupport, FAST_INT8_FEATURES))
    return int8_path(graph) if is_faster and int8_path(graph).is_file() else graph


@dataclass(frozen=True)
class Network:
    name: str
    side_multiple: int
    max_height: int
    max_width: int  # pipelines tile or shrink anything larger
    border: int = cv2.BORDER_CONSTANT

    def padded(self, side: float) -> int:
        return max(int(np.ceil(side / self.side_multiple)), 2) * self.side_multiple

    def as_input(self, image: np.ndarray) -> np.ndarray:
        """A batch of one, padded on the right and below."""
        height, width = image.shape[:2]
        below, right = self.padded(height) - height, self.padded(width) - width
        return cv2.copyMakeBorder(
            image, 0, below, 0, right, self.border, value=(PADDING_GREY,) * 3
        )[None]

    def input_shapes(self, height: float, width: float, search_px: float) -> Shapes:
        """The inputs for a picture of this size, or for its largest tile."""
        height = min(self.padded(height), self.max_height)
        width = min(self.padded(width), self.max_width)
        if self is not STEREO:
            return {"image": (1, height, width, 3)}
        search = min(self.padded(search_px), MAX_SEARCH_PX)
        return {
            "left": (1, height, width, 3),
            "right": (1, height, width + search, 3),
            "planes": (search // PLANE_PX,),
        }

    def weights_folder(self, chosen: Path | None) -> Path:
        if chosen is None:
            return SHIPPED_WEIGHTS
        if (chosen / f"{self.name}.onnx").is_file():
            return chosen
        # Training a crop's network leaves the stereo network as it was shipped.
        if self is STEREO and any(
            (chosen / f"{crop.name}.onnx").is_file() for crop in (CORN, WHEAT)
        ):
            return SHIPPED_WEIGHTS
        raise UserError(f"{chosen}: holds no {self.name}.onnx")

    def graph_path(self, chosen: Path | None) -> Path:
        return self.weights_folder(chosen) / f"{self.name}.onnx"


WHEAT = Network("wheat", 32, 768, 1280)
# The edge of a grey border would look like a stem.
CORN = Network("corn", 64, 1024, 1024, cv2.BORDER_REPLICATE)
STEREO = Network("stereo", 32, 512, 512)
NETWORKS = {network.name: network for network in (WHEAT, CORN, STEREO)}
MAX_SEARCH_PX = 192
PLANE_PX = 4  # the step in disparity between planes of the cost volume
