"""Corn's errors on rendered plants of unseen seeds: `python -m tests.benchmarks.corn_accuracy`."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge.capture.frame import Frame
from edge.core import polylines
from edge.core.choices import RunnerSettings
from edge.core.traits import Missing
from edge.corn.detecting import keypoints
from edge.corn.measuring.burst import fuse
from edge.corn.measuring.measure import LEVEL_CAMERA_UP, leaf_traits
from edge.corn.plants import PlantFinder
from models.data.organs import label
from models.scenes import backdrops
from models.scenes.corn import grow_corn
from models.scenes.raster import Camera
from models.scenes.stereo_rig import photograph
from models.teaching.evaluation import OKS_SIGMA, OKS_THRESHOLDS, Outcome

SCENES = 60


class Comparison(NamedTuple):
    measured: float
    true: float
    uncertainty: float


def _pairs(found, true, limit_mm):
    """Curves matched by the mean distance between their ends."""
    gaps = np.array(
        [
            [
                np.inf
                if isinstance(f, Missing)
                else np.linalg.norm(f[[0, -1]] - t[[0, -1]], axis=1).mean()
                for t in true
            ]
            for f in found
        ]
    )
    gaps = gaps.reshape(len(found), len(true))
    return [
        pair
        for pair in zip(*linear_sum_assignment(np.minimum(gaps, 2 * limit_mm)), strict=True)
        if gaps[pair] < limit_mm
    ]


def compare(measurements, plants):
    comparisons = defaultdict(list)

    def note(values, uncertainty, truth):
        for name, true in truth.items():
            if not isinstance(values[name], Missing):
                turns = 360 * round((values[name] - true) / 360) if name == "azimuth_deg" else 0
                comparisons[name].append(Comparison(values[name] - turns, true, uncertainty[name]))

    for own, other in _pairs(
        [m.plant.skeleton.stem_mm for m in measurements], [p.stem_mm for p in plants], 300
    ):
        found, stem, midribs, ear = (
            measurements[own],
            plants[other].stem_mm,
            plants[other].midribs_mm,
            plants[other].ear_mm,
        )
        joints = [midrib[0] for midrib in midribs] + [stem[-1]]
        truth = {
            "height_mm": polylines.length(stem),
            "paper_height_mm": polylines.length(np.array([stem[0], *joints])),
            "leaf_count": len(midribs),
            "distance_mm": stem[0, 2],
            "lean_deg": np.degrees(np.arccos(polylines.unit(stem[-1] - stem[0]) @ LEVEL_CAMERA_UP)),
        }
        if ear is None and found.plant.outline.stem.ear_px is not None:
            comparisons["false ears"].append(found)
        if ear is not None:
            truth["ear_height_mm"] = polylines.nearest(stem, ear)[0]
            truth["ear_ratio"] = truth["ear_height_mm"] / truth["height_mm"]
        note(found.plant.traits, found.uncertainty, truth)
        for rank, true_rank in _pairs(found.plant.skeleton.leaves_mm, midribs, 200):
            true_leaf = leaf_traits(
                midribs[true_rank], stem, joints[true_rank + 1], LEVEL_CAMERA_UP
            )
            note(found.plant.leaf_traits[rank], found.leaf_uncertainties[rank], true_leaf)
    return comparisons


def oks_outcome(plants, scene):
    """Over each organ's twelve curve points."""
    camera = Camera(scene.rig.left.matrix[0, 0], tuple(scene.rig.left.matrix[:2, 2]), np.zeros(3))
    true = np.concatenate([label(plant, camera).lines[:, ::4] for plant in scene.plants])
    # An upright stem's box has next to no area, so scale is half of the box's diagonal.
    areas = (np.ptp(true, axis=1) ** 2).sum(1, keepdims=True) / 4
    organs = [organ for plant in plants for organ in (plant.outline.stem, *plant.outline.leaves)]
    squared = [
        ((polylines.resample(organ.px, len(keypoints.LEAF_CURVE)) - true) ** 2).sum(2)
        for organ in organs
    ]
    oks = np.exp(-np.array(squared) / (2 * areas * (2 * OKS_SIGMA) ** 2)).mean(2)
    supports = np.array([organ.support for organ in organs])
    return Outcome.of(supports, oks, OKS_THRESHOLDS, (len(organs), len(true)))


def main():
    pipeline, everything, pictures, counts = (
        PlantFinder(RunnerSettings()),
        defaultdict(list),
        [],
        np.zeros(3, int),
    )
    for seed in range(SCENES):
        rng = np.random.default_rng([2027, seed])
        grown = [grow_corn(rng, True, rng.normal(0, 0.6)) for _ in range(1 + seed % 2)]
        wall = (backdrops.curtain, backdrops.sky, backdrops.weedy_soil)[seed % 3](rng, (1200, 560))
        scene = photograph(rng, grown, wall, distance_mm=rng.uniform(2900, 3300), spacing_mm=1000)
        plants = pipeline.measure(
            Frame("rendered", scene.left, scene.right, scene.rig, up=LEVEL_CAMERA_UP)
        )
        for name, own in compare(fuse([plants]), scene.plants).items():
            everything[name] += own
        pictures.append(oks_outcome(plants, scene))
        counts += (
            len(grown),
            sum(p.ear_mm is not None for p in grown),
            sum(len(p.midribs_mm) for p in grown),
        )

    print("{} plants, {} with ears, {} leaves".format(*counts))
    print(len(everything.pop("false ears", ())), "ears were reported on plants that have none")
    print(f"OKS mAP {Outcome.together(pictures).average_precision:.3f}, with sigma {OKS_SIGMA}\n")
    print(
        "| Trait | Measured | Mean error | As a share | 90th percentile | Within its uncertainty "
        "|\n|---|---|---|---|---|---|"
    )
    for name, own in everything.items():
        measured, true, uncertainty = np.array(own).T
        errors = np.abs(measured - true)
        share = "" if name.endswith("deg") else f"{np.mean(errors / true):.1%}"
        print(
            f"| `{name}` | {len(own)} | {errors.mean():.3g} | {share} | "
            f"{np.quantile(errors, 0.9):.3g} | {np.mean(errors <= uncertainty):.0%} |"
        )


if __name__ == "__main__":
    main()
