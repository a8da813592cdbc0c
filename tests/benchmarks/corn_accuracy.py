"""Corn's errors on rendered plants of unseen seeds: `python -m tests.benchmarks.corn_accuracy`."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge.capture.frame import Frame
from edge.core import polylines
from edge.core.choices import RunnerSettings
from edge.core.traits import Missing
from edge.corn.history import PlantHistory
from edge.corn.measuring.burst import fuse
from edge.corn.plants import PlantFinder
from models.scenes.plots import SownPlot, some_plot, spaced_plants

SPACED_SCENES, PLOTS, SEASONS = 36, 15, 4
SEASON_AGES = (0.3, 0.4, 0.5, 0.6, 0.8, None)
UP = np.array([0.0, -1.0, 0.0])


class Comparison(NamedTuple):
    measured: float
    true: float
    uncertainty: float


def _by_millimetre(line):
    """A point for each millimetre, so that an index is a distance along the line."""
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    return np.array([np.interp(np.arange(along[-1]), along, axis) for axis in line.T]).T


def _level_of(stem, point):
    return int(np.linalg.norm(stem - point, axis=1).argmin())


def _degrees(first, second):
    return math.degrees(math.atan2(np.linalg.norm(np.cross(first, second)), first @ second))


def true_leaf(midrib, stem):
    """Word for word from docs/traits.md, for a level camera, with none of the product's code."""
    midrib, stem = _by_millimetre(midrib), _by_millimetre(stem)
    collar = _level_of(stem, midrib[0])
    above = min(collar + 150, len(stem) - 1)
    angle_point = midrib[min(max(midrib[:, 1].argmin() // 4, 50), len(midrib) - 1)]
    right, _, away = midrib[len(midrib) // 2] - midrib[0]
    return {
        "length_mm": len(midrib),
        "angle_deg": _degrees(stem[above] - stem[max(above - 150, 0)], angle_point - midrib[0]),
        "azimuth_deg": math.degrees(math.atan2(away, right)) % 360,
        "collar_height_mm": collar,
    }


def true_plant(plant):
    stem = _by_millimetre(plant.stem_mm)
    truth = {
        "height_mm": len(stem),
        "leaf_count": len(plant.midribs_mm),
        "distance_mm": stem[0, 2],
        "lean_deg": _degrees(stem[-1] - stem[0], UP),
        "tassel": plant.has_tassel,
    }
    if plant.has_tassel:
        truth["flag_leaf_height_mm"] = _level_of(stem, plant.midribs_mm[-1][0])
    if plant.ear_mm is not None:
        truth["ear_height_mm"] = _level_of(stem, plant.ear_mm)
    return truth


def _pairs(found, true, ends, limit_mm):
    """Curves matched by the mean distance between these of their points."""
    gaps = np.full((len(found), len(true)), 2.0 * limit_mm)
    for row, curve in zip(gaps, found, strict=True):
        if not isinstance(curve, Missing):
            apart = [polylines.norms(curve[ends] - line[ends]).mean() for line in true]
            np.minimum(row, apart, out=row)
    return [
        pair for pair in zip(*linear_sum_assignment(gaps), strict=True) if gaps[pair] < limit_mm
    ]


def compare(measurements, plants):
    """Plants are matched by their roots, and leaves by both ends."""
    comparisons = defaultdict(list)

    def note(values, uncertainty, truth):
        for name, true in truth.items():
            if not isinstance(values[name], Missing):
                turns = 360 * round((values[name] - true) / 360) if name == "azimuth_deg" else 0
                comparisons[name].append(Comparison(values[name] - turns, true, uncertainty[name]))

    stems = [measured.plant.skeleton.stem_mm for measured in measurements]
    for index, true_index in _pairs(stems, [plant.stem_mm for plant in plants], [0], 150):
        found, true = measurements[index], plants[true_index]
        note(found.plant.traits, found.uncertainty, true_plant(true))
        for rank, true_rank in _pairs(
            found.plant.skeleton.leaves_mm, true.midribs_mm, [0, -1], 200
        ):
            truth = true_leaf(true.midribs_mm[true_rank], true.stem_mm)
            note(found.plant.leaf_traits[rank], found.leaf_uncertainties[rank], truth)
    return comparisons


def frame_of(scene):
    return Frame("rendered", scene.left, scene.right, scene.rig, up=UP)


def right_heights(plants, scene):
    """How many are within 10%, and how many were reported."""
    heights = compare(fuse([plants]), scene.plants)["height_mm"]
    reported = sum(not isinstance(plant.traits["height_mm"], Missing) for plant in plants)
    return np.array([sum(abs(h.measured / h.true - 1) <= 0.1 for h in heights), reported])


def season(finder, plot, ages=SEASON_AGES):
    """The last scene, its plants as a stand that saw them all finds them, and their ids."""
    history = PlantHistory()
    for week, age in enumerate(ages):
        scene = plot.photograph(age)
        plants = finder.measure(frame_of(scene), history.roots_mm)
        identities = history.observe(1.8e9 + week * 7 * 86400, plants)
    return scene, plants, [identity.plant for identity in identities]


def report(finder, title, scenes):
    everything, true, reported = defaultdict(list), Counter(), Counter()
    for scene in scenes:
        plants = finder.measure(frame_of(scene))
        for name, comparisons in compare(fuse([plants]), scene.plants).items():
            everything[name] += comparisons
        for plant in scene.plants:
            leaves = [name for m in plant.midribs_mm for name in true_leaf(m, plant.stem_mm)]
            true.update([*true_plant(plant), *leaves])
        for values in (values for plant in plants for values in (plant.traits, *plant.leaf_traits)):
            reported.update(name for name in values if not isinstance(values[name], Missing))
    print(f"\n{title}\n| Trait | True | Reported | Matched | Mean error | Share | In uncertainty |")
    for name, comparisons in everything.items():
        measured, truth, uncertainty = np.array(comparisons).T
        errors = np.abs(measured - truth)
        share = f"{np.mean(errors / truth):.1%}" if name.endswith("mm") else ""
        print(
            f"| `{name}` | {true[name]} | {reported[name]} | {len(errors)} | {errors.mean():.3g} | "
            f"{share} | {np.mean(errors <= uncertainty):.0%} |"
        )


def main():
    finder, counts = PlantFinder(RunnerSettings()), np.zeros((2, 2), int)
    report(finder, "Spaced plants", map(spaced_plants, range(SPACED_SCENES)))
    report(finder, "Sown plots", map(some_plot, range(PLOTS)))
    for seed in range(SEASONS):
        scene, plants, _ = season(finder, SownPlot(seed, spacing_mm=160, plants=14))
        counts += [right_heights(p, scene) for p in (plants, finder.measure(frame_of(scene)))]
    print(f"\nOf {14 * SEASONS} plants, right and reported with known roots, and without:", *counts)


if __name__ == "__main__":
    main()
