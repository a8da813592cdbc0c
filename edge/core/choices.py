"""Named options. They import nothing heavy, so that `cropstand --help` answers at once."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class RunnerSettings:
    backend: Backend = Backend.auto
    weights: Path | None = None  # None: the shipped ones
    engines: Path = DEFAULT_ENGINES
    overlap: bool = True  # of a network with the host's work; without it, each can be timed


class WindUnit(str, Enum):
    m_s = "m/s"
    km_h = "km/h"
    mph = "mph"
    knots = "knots"
    ft_s = "ft/s"
