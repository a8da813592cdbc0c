"""What the camera last saw. It is drawn and judged only if someone looks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

import numpy as np

from edge.corn.pipeline import PlantsView
from edge.outputs.page import aiming
from edge.outputs.report.overlays import as_jpeg, draw_plants, draw_recent_trails
from edge.pipeline.sink import View
from edge.wheat.pipeline import EarsView


@dataclass(frozen=True)
class Scene:
    captured: datetime
    draw: Callable[[], np.ndarray]
    advice: Callable[[], list[str]]

    @cached_property
    def jpeg(self) -> bytes:
        return as_jpeg(self.draw())


def scene_of(view: View) -> Scene:
    frame = view.frame
    if isinstance(view, PlantsView):
        draw = partial(draw_plants, frame.left, view.plants)
        return Scene(frame.captured, draw, partial(aiming.for_corn, frame, view.plants))
    assert isinstance(view, EarsView)
    draw = partial(draw_recent_trails, frame.left, view.recent)
    return Scene(frame.captured, draw, partial(aiming.for_wheat, frame, view.recent[-1].ears))
