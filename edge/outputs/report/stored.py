"""What a store holds of one measurement, and its marks for the kept picture."""

from contextlib import suppress

import numpy as np

from edge.core.choices import Crop
from edge.core.config import Config
from edge.core.errors import EXPECTED_ERRORS
from edge.outputs.report import marks, words
from edge.outputs.report.marks import Marks
from edge.outputs.report.overlays import Overlay
from edge.outputs.report.results import Results
from edge.outputs.report.season_curves import LEVELS
from edge.store.archive import Archive, Body
from edge.store.kept import STILL, list_kept

SAME_TIME_S = 0.002  # a message's time is cut to milliseconds
THINGS = {Crop.corn: "plant", Crop.wheat: "ear"}
TRAIL_POINTS = 15  # a second, at the rate of stored trajectories


def stored_at(archive: Archive, topic: str, time: float) -> list[Body]:
    return list(archive.between(topic, time - SAME_TIME_S, time + SAME_TIME_S))


def _trail(ear: Body) -> np.ndarray:
    """It ends where the ear was in the window's first frame. Old ears have only a mean place."""
    points = [point for point in (ear.get("px") or [])[:TRAIL_POINTS] if point]
    path = np.array(points[::-1] or [(ear["x_px"], ear["y_px"])], float)
    return np.pad(path, ((TRAIL_POINTS - len(path), 0), (0, 0)), "edge")


def stored_marks(archive: Archive, crop: Crop, time: float) -> Marks:
    if crop is Crop.corn:
        return marks.of_skeletons(stored_at(archive, "corn/skeleton", time))
    ears = [ear for part in stored_at(archive, "wheat/trajectories", time) for ear in part["ears"]]
    ears = [ear for ear in ears if ear.get("px") or ear["x_px"] is not None]
    if not ears:
        return Marks()
    numbers = np.array([ear["ear"] for ear in ears])
    return marks.of_trails(numbers, np.array(list(map(_trail, ears))))


def show_kept(results: Results, config: Config, archive: Archive, start: float, end: float) -> None:
    """The first, the middle and the last of that time, each with what was counted in it."""
    everything = list_kept(config.storage.directory)
    stills = [
        k for k in everything if k.name.endswith(STILL) and start <= k.captured.timestamp() < end
    ]
    for still in dict.fromkeys([*stills[:1], *stills[len(stills) // 2 :][:1], *stills[-1:]]):
        with suppress(*EXPECTED_ERRORS):  # a running stand may thin it out at any time
            frame, noun = still.frame(), THINGS[config.crop]
            time, local = frame.captured.timestamp(), frame.captured.astimezone(config.timezone)
            plots = stored_at(archive, LEVELS[config.crop][0].topic, time)
            counts = [(plot["plot"], n) for plot in plots if (n := plot[f"{noun}s"]) is not None]
            drawn = marks.of_plots(config.plots, frame.size) + stored_marks(
                archive, config.crop, time
            )
            name = f"{config.stand}, {words.day(local)} {local:%H:%M}"
            results.show(
                name, Overlay(frame.left, drawn), words.tally(noun, counts, 0) if counts else ""
            )
