"""What the camera last saw. It is drawn and judged only if someone looks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from edge.outputs.report.overlays import as_jpeg


@dataclass(frozen=True)
class Scene:
    captured: datetime
    draw: Callable[[], np.ndarray]
    advice: Callable[[], list[str]]

    @cached_property
    def jpeg(self) -> bytes:
        return as_jpeg(self.draw())
