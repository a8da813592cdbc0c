"""A stretch of tracked frames, gathered for analysis."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from calibration.rig import StereoRig
from edge.wheat.detecting.detections import Detections


@dataclass
class Window:
    started: datetime | None = None
    size: tuple[int, ...] | None = None  # of the pictures; None when there are only detections
    rig: StereoRig | None = None
    up: np.ndarray | None = None
    surface: tuple[np.ndarray, np.ndarray] | None = None  # the canopy, in pixels and in millimetres
    times_s: list[float] = field(default_factory=list)
    found: list[Detections] = field(default_factory=list)
    ids: list[np.ndarray] = field(default_factory=list)
    flow: list[np.ndarray] = field(default_factory=list)

    def add(self, time_s: float, found: Detections, ids: np.ndarray) -> None:
        self.times_s.append(time_s)
        self.found.append(found)
        self.ids.append(ids)

    def take_first(self, count: int) -> "Window":
        series = {name: getattr(self, name) for name in ("times_s", "found", "ids", "flow")}
        first = replace(self, **{name: own[:count] for name, own in series.items()})
        for own in series.values():
            del own[:count]
        return first

    @property
    def duration_s(self) -> float:
        return self.times_s[-1] - self.times_s[0] if self.times_s else 0.0
