"""Named options. They import nothing heavy, so that `cropstand --help` answers at once."""

from enum import Enum
from pathlib import Path

DEFAULT_ENGINES = Path("~/.cache/cropstand/engines")


class Crop(str, Enum):
    corn = "corn"
    wheat = "wheat"


class Backend(str, Enum):
    auto = "auto"
    tensorrt = "tensorrt"
    onnxruntime = "onnxruntime"


class TrackerName(str, Enum):
    rooted = "rooted"
    paper = "paper"


class ExportFormat(str, Enum):
    csv = "csv"
    brapi = "brapi"
    ply = "ply"
