"""Advice for whoever is aiming the camera."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.capture import quality
from edge.capture.frame import Frame
from edge.core.site import Plot, Site
from edge.core.traits import number
from edge.corn.measuring.measure import CUT
from edge.corn.plants import Plant
from edge.outputs.report.words import listed
from edge.wheat.detecting.detections import MIN_EAR_SCORE, Detections

MAX_ROLL_DEG = 4.0
MIN_PLANT_SHARE = 0.3  # of the picture's height
MAX_PLANT_DISTANCE_MM = 4000.0
MIN_EAR_PX = 18.0
NO_PLOTS = Site()

FOR_FAULT = {
    quality.DARK: "Too dark: take off the lens cap, or wait for daylight.",
    quality.FOGGED: "The picture is fogged: wipe the lenses.",
    quality.MAGENTA: "The picture is magenta: unplug the camera and plug it in again.",
    quality.FROZEN: "The picture is frozen: unplug the camera and plug it in again.",
    quality.TORN: "Pictures arrive torn: check the USB cable.",
}


def _tilt(frame: Frame) -> list[str]:
    roll_deg = 0.0 if frame.up is None else float(np.degrees(np.arcsin(frame.up[0])))
    # With its right side raised, the camera sees "up" lean to the right.
    side = "right" if roll_deg > 0 else "left"
    advice = f"Tilted by {abs(roll_deg):.0f}°: lower the camera's {side} side."
    return [advice] if abs(roll_deg) > MAX_ROLL_DEG else []


def _of_plots(frame: Frame, site: Site, homes: list[Plot | None], things: str) -> list[str]:
    """`homes` has the plot of each thing that is in view."""
    empty = defaultdict(list)
    for plot in site.plots:
        if blind := frame.blind_to(plot):
            empty[f": {blind.reason}"].append(plot.name)
        elif not any(home is plot for home in homes):
            empty[""].append(plot.name)
    advice = [f"No {things} are counted in {listed(names)}{why}." for why, names in empty.items()]
    if site.plots and not any(homes):
        width, height = frame.size
        advice.append(
            f"All the {things} in view are outside the plots. Corners count in the camera's "
            f"{width} \N{MULTIPLICATION SIGN} {height} pixels: use Draw plots."
        )
    return advice


def for_corn(frame: Frame, found: Sequence[Plant], site: Site = NO_PLOTS) -> list[str]:
    if not found:
        return ["No plant is found: aim at whole plants from 2 to 3 m.", *_tilt(frame)]
    advice = _of_plots(frame, site, [plant.plot for plant in found], "plants")
    plants = [plant for plant in found if site.counts(plant.plot)] or found
    if any(plant.traits["height_mm"] == CUT for plant in plants):
        advice.append("A plant is cut off: move back, or tilt until both root and top show.")
    nearest_mm = min(number(plant.traits["distance_mm"]) or 0 for plant in plants)
    largest_px = max(plant.outline.size_px for plant in plants)
    if nearest_mm > MAX_PLANT_DISTANCE_MM or largest_px < MIN_PLANT_SHARE * len(frame.left):
        advice.append("Too far: move closer, until a plant fills most of the picture's height.")
    return advice + _tilt(frame)


def for_wheat(frame: Frame, found: Detections, site: Site = NO_PLOTS) -> list[str]:
    ears = found[found.scores >= MIN_EAR_SCORE]
    if not len(ears):
        return ["No ears are found: aim at the canopy from about 1 m.", *_tilt(frame)]
    advice = _of_plots(frame, site, site.plots_of(ears.centres_px, ears.points_mm), "ears")
    if np.median(ears.sizes_px) < MIN_EAR_PX:
        advice.append("Too far: move closer, so that ears look larger.")
    return advice + _tilt(frame)
