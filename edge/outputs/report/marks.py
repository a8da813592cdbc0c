"""What an overlay shows, in pixels of the full picture: plots, plants and ears, counted or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.core.site import Plot, Site, corners_of
from edge.core.traits import number
from edge.corn.plants import Plant
from edge.outputs.report.colours import style_of
from edge.wheat.detecting.detections import Detections
from edge.wheat.tracking.tracks import earlier_places
from edge.wheat.tracking.window import TrackedFrame

# Okabe and Ito's colours, without the green that would vanish in a crop.
PALETTE = ("#e69f00", "#56b4e9", "#f0e442", "#cc79a7", "#d55e00", "#0072b2")
WHITE, BLACK, GREY = "#ffffff", "#000000", "#9a9a9a"
TRAIL_SHADES = 4
CROSS = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
CROSS_SHARE = 0.2  # of an ear's size


class Stroke(NamedTuple):
    lines: Sequence[np.ndarray] | np.ndarray  # each (points, 2)
    colour: str
    width: float = 1.0  # of the picture's usual line
    paleness: float = 0.0


class Label(NamedTuple):
    text: str
    x: float
    y: float
    # A plot's name has its top left corner there, a plant's its top, and a leaf's its middle.
    kind: Literal["plot", "plant", "uncounted", "leaf"]
    colour: str = BLACK
    plant: int | None = None  # the number of the plant that it belongs to
    width: float = 0  # of the plot that it names


@dataclass(frozen=True)
class Marks:
    strokes: tuple[Stroke, ...] = ()
    labels: tuple[Label, ...] = ()

    def __add__(self, other: "Marks") -> "Marks":
        return Marks(self.strokes + other.strokes, self.labels + other.labels)


def _dots(px: np.ndarray, colour: str, width: float) -> Stroke:
    return Stroke(np.stack([px, px], 1), colour, width)


def _at(px: np.ndarray) -> tuple[float, float]:
    return float(px[0]), float(px[1])


def of_plots(plots: Sequence[Plot], size: tuple[int, int]) -> Marks:
    marks = Marks()
    for index, plot in enumerate(plots):
        if plot.is_in_view(size):
            corners, colour = corners_of(plot, size), style_of(index).colour
            outline = [np.vstack([corners, corners[:1]])]
            seen = corners.clip(0, size)
            corner, width = _at(min(seen, key=sum)), float(np.ptp(seen[:, 0]))
            strokes = Stroke(outline, WHITE, 2.5), Stroke(outline, colour, 1.5)
            marks += Marks(strokes, (Label(plot.name, *corner, "plot", colour, width=width),))
    return marks


def _of_plant(
    lines: Sequence[np.ndarray], ear_px: Any, plant: int | None, height_mm: float | None
) -> Marks:
    """`lines` are the stem and then the leaves, from the lowest up."""
    stem, *leaves = lines
    name = [f"#{plant}"] * (plant is not None) + [f"{height_mm or 0:.0f} mm"] * bool(height_mm)
    strokes = [Stroke([stem], WHITE)]
    labels = [Label(" ".join(name), *_at(stem[0]), "plant", plant=plant)] if name else []
    for rank, leaf in enumerate(leaves, 1):
        colour = PALETTE[(rank - 1) % len(PALETTE)]
        strokes += [Stroke([leaf], colour), _dots(leaf[-1:], colour, 3)]
        labels.append(Label(str(rank), *_at(leaf[-1]), "leaf", colour, plant))
    if ear_px is not None:
        strokes.append(_dots(np.array([ear_px]), PALETTE[2], 7))
    return Marks(tuple(strokes), tuple(labels))


def of_plants(numbered: Sequence[tuple[int | None, Plant]], uncounted: Sequence[Plant]) -> Marks:
    marks = Marks()
    for plant in uncounted:
        lines = plant.outline.lines_px
        label = Label("not counted", *_at(lines[0, 0]), "uncounted")
        marks += Marks((Stroke(lines, BLACK, 2), Stroke(lines, GREY)), (label,))
    for label_number, plant in numbered:
        outline, height_mm = plant.outline, number(plant.traits["height_mm"])
        marks += _of_plant(list(outline.lines_px), outline.ear_px, label_number, height_mm)
    return marks


def of_skeletons(skeletons: Sequence[Mapping[str, Any]]) -> Marks:
    """From the messages of one measurement. Plants with no lasting number count from the left."""
    marks = Marks()
    for place, body in enumerate(skeletons, 1):
        lines = [np.array(organ["px"]) for organ in (body["stem"], *body["leaves"])]
        marks += _of_plant(lines, body["ear_px"], body["plant"] or place, body["height_mm"])
    return marks


def are_counted(ears: Detections, site: Site) -> np.ndarray:
    return np.array(list(map(site.counts, site.plots_of(ears.centres_px, ears.points_mm))), bool)


def of_uncounted(centres_px: ArrayLike, sizes_px: ArrayLike) -> Marks:
    """A cross on each of these ears."""
    arms = CROSS_SHARE * np.reshape(sizes_px, (-1, 1, 1, 1)) * CROSS
    lines = (np.reshape(centres_px, (-1, 1, 1, 2)) + arms).reshape(-1, 2, 2)
    return Marks((Stroke(lines, BLACK, 2.5), Stroke(lines, WHITE)))


def _crosses(ears: Detections) -> Marks:
    return of_uncounted(ears.centres_px, ears.sizes_px)


def of_boxes(ears: Detections, counted: np.ndarray) -> Marks:
    """A box around each counted ear, and a cross on each other."""
    outlines = ears[counted].corners[:, [(0, 1), (2, 1), (2, 3), (0, 3), (0, 1)]]
    return _crosses(ears[~counted]) + Marks((Stroke(outlines, PALETTE[1], 1.5),))


def of_trails(ears: np.ndarray, paths: np.ndarray) -> Marks:
    """`paths` is (ears, frames, 2). Each is pale at first, and deepens toward the present."""
    strokes = []
    cuts = np.linspace(0, paths.shape[1] - 1, TRAIL_SHADES + 1).astype(int)
    for index, colour in enumerate(PALETTE):
        chosen = paths[ears % len(PALETTE) == index]
        for shade, (start, stop) in enumerate(pairwise(cuts), 1):
            strokes.append(Stroke(chosen[:, start : stop + 1], colour, 1, 1 - shade / TRAIL_SHADES))
        strokes += [_dots(chosen[:, -1], BLACK, 9), _dots(chosen[:, -1], colour, 6)]
    return Marks(tuple(strokes))


def of_recent_trails(frames: Sequence[TrackedFrame], site: Site) -> Marks:
    ids, ears = frames[-1].ids, frames[-1].ears
    path, sightings = [ears.centres_px], np.zeros(len(ids))
    for earlier in frames[-2::-1]:
        now, before = earlier_places(ids, earlier.ids)
        path.append(path[-1].copy())
        path[-1][now] = earlier.ears.centres_px[before]
        sightings[now] += 1
    followed, counted = sightings >= TRAIL_SHADES, are_counted(ears, site)
    trails = of_trails(ids[followed & counted], np.stack(path[::-1], 1)[followed & counted])
    return _crosses(ears[followed & ~counted]) + trails
