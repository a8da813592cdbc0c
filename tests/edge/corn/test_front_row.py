"""The shipped weights on a rendered plot at field density."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edge.core.choices import RunnerSettings
from edge.core.site import Plot, Site
from edge.core.traits import Missing, number
from edge.corn.detecting import keypoints
from edge.corn.detecting.outline import read_outlines
from edge.corn.measuring.burst import fuse
from edge.corn.pipeline import CornPipeline
from edge.corn.plants import PlantFinder
from edge.inference.backends import open_runner
from edge.inference.networks import CORN
from models.scenes.plots import SownPlot
from tests import support
from tests.benchmarks.corn_accuracy import compare, frame_of, right_heights, season

PLOT = SownPlot(seed=1, spacing_mm=220, plants=8, rows=2)


@pytest.fixture(scope="module")
def finder():
    with closing(PlantFinder(RunnerSettings())) as finder:
        yield finder


@pytest.fixture(scope="module")
def scene():
    return PLOT.photograph()


def test_only_the_front_row_is_measured(finder, scene):
    plants = finder.measure(frame_of(scene))
    right, reported = right_heights(plants, scene)
    assert right >= max(6, reported - 1)
    assert all(abs(plant.traits["distance_mm"] - 3000) < 250 for plant in plants)
    assert all(isinstance(plant.traits["leaf_count"], Missing) for plant in plants)
    errors = compare(fuse([plants]), scene.plants)
    assert len(errors["length_mm"]) >= 15
    assert np.median([abs(e.measured - e.true) for e in errors["flag_leaf_height_mm"]]) < 80


def test_a_camera_on_its_side_finds_the_row_too(finder):
    narrow = SownPlot(seed=1, spacing_mm=220, plants=5, rows=2).photograph(portrait=True)
    right, reported = right_heights(finder.measure(frame_of(narrow)), narrow)
    assert right == reported >= 3


def test_a_plot_has_tassels_only_once_it_flowers(scene):
    site = Site(plots=[Plot(name="front", distance_mm=(2500, 3400))])
    frames = [
        replace(frame_of(s), source=str(i)) for i, s in enumerate((PLOT.photograph(0.7), scene))
    ]
    young, grown = (m.plots[0][1] for m in support.measure(CornPipeline, frames, site=site))
    assert young["tasselled_share"] <= 0.2
    assert grown["tasselled_share"] >= 0.8
    assert number(grown["median_flag_leaf_height_mm"]) < number(grown["median_height_mm"])


def test_plants_keep_the_ids_and_roots_that_they_had_before_the_row_closed(finder):
    scene, plants, ids = season(finder, PLOT, (0.35, 0.45, 0.55, None))
    assert sum(plant.outline.stem.evidence["known_root"] for plant in plants) >= 6
    assert right_heights(plants, scene)[0] >= 6
    assert len(set(ids)) == len(ids)


def test_weights_with_only_the_first_four_maps_still_find_plants(scene):
    with closing(open_runner(CORN, RunnerSettings())) as runner:
        outputs = runner.run({"image": CORN.as_input(scene.left[::2, ::2].copy())})
        found = read_outlines(outputs["votes"], outputs["ridges"][: keypoints.TASSEL_MAP])
    assert sum(plant.stem.confidence > 0.5 for plant in found) >= 6
    assert all(isinstance(plant.landmarks.has_tassel, Missing) for plant in found)
