"""Fits corn's confidences to the shipped weights: `python -m models.training.confidence PHOTOS`.

PHOTOS is a folder of pictures with no corn that the weights were not trained on.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.special import expit

from edge.capture.frame import Frame
from edge.capture.pictures import list_pictures, read_picture
from edge.core import polylines
from edge.core.assignment import cheapest_pairs
from edge.core.choices import RunnerSettings
from edge.core.images import rescale
from edge.core.traits import Missing
from edge.corn.confidence import MODELS, MODELS_PATH, Evidence
from edge.corn.detecting.leaves import find_leaves
from edge.corn.detecting.organs import LINE_POINTS
from edge.corn.detecting.outline import NO_ROOTS, attach_leaves, read_outlines
from edge.corn.detecting.passes import coarse_scale
from edge.corn.detecting.stems import find_stems
from edge.corn.plants import Plant, PlantFinder
from edge.inference.backends import open_runner
from edge.inference.networks import CORN
from edge.inference.runner import Arrays, Runner
from models.data.corn import corn_scene, spaced_scene
from models.data.organs import NO_ORGANS, CornPicture
from models.data.textures import Textures
from models.scenes.corn import CornPlant
from models.scenes.plots import SownPlot, some_plot, spaced_plants
from models.scenes.stereo_rig import CornScene

PICTURES, PICTURE_SIZE, STEREO_SCENES = 120, (512, 512), 100
FIRST_SEED = 1000  # tests and benchmarks use lower ones
# What counts as right.
STEM_GAP_PX, LEAF_END_GAP_SHARE = 5.0, 0.2
ROOT_GAP_MM = 120.0
HEIGHT_ERROR, LEAST_ERROR_MM = 0.09, 90.0  # the whorl hides a young stem's top
PRIOR_PRECISION = 4.0  # of each weight, since many clues say much the same

Sample = tuple[Evidence, bool]


def fit(samples: list[Sample]) -> dict:
    """Logistic regression on standardised clues, with a Gaussian prior on each weight."""
    names = sorted({name for evidence, _ in samples for name in evidence})
    clues = np.array([[evidence[name] for name in names] for evidence, _ in samples], float)
    is_right, usual = np.array([right for _, right in samples]), clues.mean(0)
    spreads = clues.std(0) + 1e-6
    design = np.c_[(clues - usual) / spreads, np.ones(len(clues))]
    weights, prior = np.zeros(design.shape[1]), np.diag([PRIOR_PRECISION] * len(names) + [0.1])
    for _ in range(20):
        chances = expit(design @ weights)
        curvature = design.T * (chances * (1 - chances)) @ design + prior
        weights += np.linalg.solve(curvature, design.T @ (is_right - chances) - prior @ weights)
    table = np.c_[usual, weights[:-1] / spreads].round(3).tolist()
    return {"bias": round(weights[-1], 3), "clues": dict(zip(names, table, strict=True))}


def _end_gaps(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return polylines.norms(found[:, None, [0, -1]] - true[:, [0, -1]]).mean(2)


def _stem_gap(found: np.ndarray, true: np.ndarray) -> float:
    inside = found[((found >= 0) & (found < PICTURE_SIZE)).all(1)]
    return float(np.median(polylines.nearest(true, inside)[1])) if len(inside) else np.inf


def _leaf_samples(picture: CornPicture, outputs: Arrays) -> Iterator[Sample]:
    true = picture.organs.lines[picture.organs.is_leaf]
    stems = find_stems(outputs["votes"], outputs["ridges"], NO_ROOTS)
    attached = attach_leaves(stems, find_leaves(outputs["votes"], outputs["ridges"]))
    lines = np.array([leaf.px for _, leaf in attached]).reshape(-1, LINE_POINTS, 2)
    right = cheapest_pairs(
        _end_gaps(lines, true) / polylines.arc_lengths(true)[:, -1], LEAF_END_GAP_SHARE
    )
    for index, (_, leaf) in enumerate(attached):
        yield leaf.evidence, index in right


def _plant_samples(picture: CornPicture, outputs: Arrays, roots_known: bool) -> Iterator[Sample]:
    true = picture.organs.lines[~picture.organs.is_leaf]
    roots_px = true[:, 0] if roots_known else NO_ROOTS
    stems = [plant.stem for plant in read_outlines(**outputs, roots_px=roots_px)]
    gaps = np.array([[_stem_gap(stem.px, line) for line in true] for stem in stems])
    right = cheapest_pairs(gaps.reshape(len(stems), len(true)), STEM_GAP_PX)
    for index, stem in enumerate(stems):
        behind = any(_stem_gap(stem.px, line) < STEM_GAP_PX for line in picture.unsure_stems)
        if index in right or not behind:
            yield stem.evidence, index in right


def _height_samples(plants: list[Plant], true: list[CornPlant]) -> Iterator[Sample]:
    stems = [(p, p.skeleton.stem_mm) for p in plants if not isinstance(p.skeleton.stem_mm, Missing)]
    roots = np.array([stem[0] for _, stem in stems]).reshape(-1, 1, 3)
    same = cheapest_pairs(polylines.norms(roots - [p.stem_mm[0] for p in true]), ROOT_GAP_MM)
    for index, (plant, stem) in enumerate(stems):
        height = polylines.length(true[same[index]].stem_mm) if index in same else np.nan
        right = abs(polylines.length(stem) - height) < max(HEIGHT_ERROR * height, LEAST_ERROR_MM)
        yield {**plant.outline.stem.evidence, **plant.skeleton.evidence}, right


def fit_detection(runner: Runner, pictures: Iterable[CornPicture]) -> None:
    """Leaves first, since a plant's evidence includes its leaves."""
    seen = []
    for picture in pictures:
        outputs = runner.run({"image": CORN.as_input(picture.image)})
        seen.append((picture, {name: values.copy() for name, values in outputs.items()}))
    MODELS["leaf"] = fit([sample for pair in seen for sample in _leaf_samples(*pair)])
    MODELS["plant"] = fit(
        [sample for i, pair in enumerate(seen) for sample in _plant_samples(*pair, i % 4 == 0)]
    )


def fit_heights(finder: PlantFinder, scenes: Iterable[CornScene]) -> None:
    samples: list[Sample] = []
    for index, scene in enumerate(scenes):
        roots = np.array([plant.stem_mm[0] for plant in scene.plants])
        frame = Frame("rendered", scene.left, scene.right, scene.rig)
        plants = finder.measure(frame, roots if index % 4 == 1 else roots[:0])
        samples += _height_samples(plants, scene.plants)
    MODELS["height"] = fit(samples)


def pictures_with(photos: list[np.ndarray]) -> Iterator[CornPicture]:
    for seed in range(FIRST_SEED, FIRST_SEED + PICTURES):
        yield corn_scene(np.random.default_rng(seed), Textures(photos), PICTURE_SIZE)
        # Rows hold so many more leaves that they would drown out plants that stand apart.
        yield spaced_scene(np.random.default_rng([1, seed]), Textures(photos), PICTURE_SIZE)
    for photo in photos:
        yield CornPicture(rescale(photo, coarse_scale(*photo.shape[:2])), NO_ORGANS)


def stereo_scenes() -> Iterator[CornScene]:
    for seed in range(FIRST_SEED, FIRST_SEED + STEREO_SCENES):
        yield spaced_plants(seed) if seed % 4 == 0 else some_plot(seed)
    for seed, age in enumerate(np.linspace(0.2, 0.9, STEREO_SCENES // 8), FIRST_SEED):
        yield SownPlot(seed, spacing_mm=900, plants=4, rows=1).photograph(age)


def main(folder: str) -> None:
    photos = [read_picture(path) for path in list_pictures(Path(folder))]
    with closing(open_runner(CORN, RunnerSettings())) as runner:
        fit_detection(runner, pictures_with(photos))
    with closing(PlantFinder(RunnerSettings())) as finder:
        fit_heights(finder, stereo_scenes())
    MODELS_PATH.write_text(json.dumps(MODELS, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
