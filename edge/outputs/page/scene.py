"""What the camera saw. It is drawn and judged only if someone looks."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from edge.capture.frame import Frame
from edge.core.site import Site
from edge.core.traits import number
from edge.corn.pipeline import PlantsView
from edge.corn.plants import Plant
from edge.outputs.page import aiming
from edge.outputs.report import marks
from edge.outputs.report.marks import Marks
from edge.outputs.report.overlays import JPEG_PX, Overlay, as_jpeg
from edge.pipeline.sink import View
from edge.store.archive import Body
from edge.wheat.detecting.detections import MIN_EAR_SCORE
from edge.wheat.pipeline import EarsView

PAGE_QUALITY, MAX_PAGE_BYTES = 60, 200_000
SAME_ROOT_SHARE = 0.04  # of the plant's size

Spot = tuple[float, float, float | None]  # x, y and distance: what decides a thing's plot


@dataclass(frozen=True)
class Scene:
    frame: Frame
    marks: Callable[[], Marks] = Marks
    advice: Callable[[], list[str]] = list
    spots: Callable[[], list[Spot]] = list
    fault: str | None = None  # why the frame was rejected

    @cached_property
    def _overlay(self) -> Overlay:
        return Overlay(self.frame.left, self.marks())

    def snapshot(self, site: Site) -> bytes:
        """A picture that stands alone, with the plots and the labels painted in."""
        everything = marks.of_plots(site.plots, self.frame.size) + self._overlay.marks
        return as_jpeg(Overlay(self.frame.left, everything).lettered(JPEG_PX))

    def for_page(self, longest_px: int) -> dict[str, Any]:
        """The page adds the labels and the plots itself, sharp at any size."""
        jpeg = as_jpeg(self._overlay.lines(longest_px), longest_px, PAGE_QUALITY, MAX_PAGE_BYTES)
        labels = self._overlay.marks.labels
        return {
            "time": self.frame.captured.timestamp(),
            "size": self.frame.size,
            "jpeg": base64.b64encode(jpeg).decode(),
            "labels": [a._replace(x=round(a.x), y=round(a.y))._asdict() for a in labels],
            "is_bare": not self._overlay.marks.strokes,
            "spots": [[round(x), round(y), mm and round(mm)] for x, y, mm in self.spots()],
        }


def _number(plant: Plant, measured: Sequence[Body]) -> int | None:
    """That of the measured plant with the same root. A preview gives out no numbers itself."""
    gaps = [np.linalg.norm(plant.outline.stem.px[0] - body["stem"]["px"][0]) for body in measured]
    if not gaps or min(gaps) > SAME_ROOT_SHARE * plant.outline.size_px:
        return None
    place = int(np.argmin(gaps))
    return measured[place]["plant"] or place + 1


def _corn_scene(view: PlantsView, site: Site, measured: Callable[[], Sequence[Body]]) -> Scene:
    counted = [plant for plant in view.plants if site.counts(plant.plot)]
    uncounted = [plant for plant in view.plants if not site.counts(plant.plot)]

    def draw() -> Marks:
        return marks.of_plants([(_number(p, measured()), p) for p in counted], uncounted)

    def spots() -> list[Spot]:
        roots = ((p.outline.stem.px[0], p.traits["distance_mm"]) for p in view.plants)
        return [(x, y, number(distance)) for (x, y), distance in roots]

    return Scene(view.frame, draw, partial(aiming.for_corn, view.frame, view.plants, site), spots)


def _wheat_scene(view: EarsView, site: Site) -> Scene:
    found = view.recent[-1].ears

    def spots() -> list[Spot]:
        sure = found[found.scores >= MIN_EAR_SCORE]
        rows = np.c_[sure.centres_px, sure.points_mm[:, 2]].tolist()
        return [(x, y, None if np.isnan(mm) else mm) for x, y, mm in rows]

    draw = partial(marks.of_recent_trails, view.recent, site)
    return Scene(view.frame, draw, partial(aiming.for_wheat, view.frame, found, site), spots)


def scene_of(view: View, site: Site, measured: Callable[[], Sequence[Body]] = list) -> Scene:
    """`measured` gives the newest skeletons, for the plants' numbers."""
    if isinstance(view, PlantsView):
        return _corn_scene(view, site, measured)
    assert isinstance(view, EarsView)
    return _wheat_scene(view, site)
