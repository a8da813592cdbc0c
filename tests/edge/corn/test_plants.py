"""The shipped weights on rendered plants that they were not trained on."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.rig import Lens
from edge.capture.frame import Frame
from edge.core import polylines
from edge.core.choices import RunnerSettings
from edge.core.site import Plot, Site
from edge.core.traits import Missing
from edge.corn.measuring import burst
from edge.corn.pipeline import CornPipeline
from edge.corn.plants import PlantFinder
from edge.outputs.page import aiming
from models.scenes.bundled import corn_row, wheat_clip
from tests import support
from tests.benchmarks.corn_accuracy import compare


@pytest.fixture(scope="module")
def pipeline():
    with closing(PlantFinder(RunnerSettings())) as pipeline:
        yield pipeline


@pytest.fixture(scope="module")
def scene():
    return corn_row(seed=11, plants=3)


def frame_of(scene):
    return Frame("a", scene.left, scene.right, scene.rig)


def assert_accurate(plants, scene):
    errors = compare(burst.fuse([plants]), scene.plants)
    assert len(plants) == len(errors["height_mm"]) == 3
    assert len(errors["length_mm"]) > 0.75 * sum(len(plant.midribs_mm) for plant in scene.plants)
    assert np.mean([abs(e.measured / e.true - 1) for e in errors["height_mm"]]) < 0.04
    assert np.median([abs(e.measured / e.true - 1) for e in errors["length_mm"]]) < 0.06
    assert np.median([abs(e.measured - e.true) for e in errors["angle_deg"]]) < 6


def test_a_row_is_measured(pipeline, scene):
    assert_accurate(pipeline.measure(frame_of(scene)), scene)


def test_a_raw_pair_with_a_stale_calibration_is_measured_as_well(pipeline, scene):
    lens = Lens.of(1061, 1061, 949, 546, (-0.045, 0.015, 0, 0, -0.006))
    rig = replace(scene.rig, left=lens, right=lens)
    pixels = np.indices((1080, 1920), np.float32)[::-1].reshape(2, -1).T[:, None]
    ideal = cv2.undistortPoints(
        pixels, lens.matrix, lens.distortion, P=scene.rig.left.matrix
    ).reshape(1080, 1920, 2)
    left, right = (
        cv2.remap(eye, ideal + np.float32([0, rows]), None, cv2.INTER_LINEAR)
        for eye, rows in ((scene.left, 0), (scene.right, 1.5))
    )
    assert_accurate(pipeline.measure(Frame("a", left, right, rig)), scene)


def test_swapped_eyes_give_no_millimetres(pipeline, scene):
    plants = pipeline.measure(Frame("a", scene.right, scene.left, scene.rig))
    assert len(plants) == 3
    assert all(isinstance(plant.traits["height_mm"], Missing) for plant in plants)


def test_a_plant_cut_by_the_edge_has_no_height(pipeline, scene):
    rows = (
        min(round(plant.outline.stem.px[0, 1]) for plant in pipeline.measure(frame_of(scene))) - 60
    )
    plants = pipeline.measure(
        Frame("a", scene.left[:rows], scene.right[:rows], replace(scene.rig, size=(1920, rows)))
    )
    assert plants
    assert {plant.traits["height_mm"] for plant in plants} == {Missing("cut by the picture's edge")}
    assert aiming.for_corn(frame_of(scene), plants)[0].startswith("A plant is cut off")


def test_scenes_without_corn_have_no_plants(pipeline):
    for picture in (
        corn_row(seed=1, plants=0).left,
        next(wheat_clip(1, 0.1).frames()),
        np.zeros((9, 3000, 3), np.uint8),
    ):
        assert pipeline.measure(Frame("a", picture)) == []


def test_plots_take_only_their_own_plants(scene):
    plots = [
        Plot(name="behind", distance_mm=(4000, 6000)),
        Plot(
            name="west",
            polygon=[(0, 0), (700, 0), (700, 1080), (0, 1080)],
            distance_mm=(2500, 3500),
        ),
    ]
    (measurement,) = support.measure(CornPipeline, [frame_of(scene)], site=Site(plots=plots))
    assert [measured.plant.plot.name for measured, _ in measurement.plants] == ["west"]
    assert {plant.plot for plant in measurement.uncounted} == {None}


def test_a_stem_with_no_clear_leaf_is_still_a_plant(pipeline, scene):
    plant = pipeline.measure(frame_of(scene))[0]
    bare = replace(plant, outline=replace(plant.outline, leaves=()), leaf_traits=())
    (fused,) = burst.fuse([[bare], [bare], [plant]])
    assert fused.plant.traits["height_mm"] == plant.traits["height_mm"]
    assert fused.plant.leaf_traits == ()


def test_a_burst_outvotes_one_bad_frame_and_prefers_still_ones(pipeline, scene):
    plants = pipeline.measure(frame_of(scene))
    wrong = replace(plants[0], traits={**plants[0].traits, "height_mm": 900.0})
    steady, shaken = (
        burst.fuse([plants[:2]] * 3)[0],
        burst.fuse([[wrong, *plants[1:]], plants[:2], plants[:2]]),
    )
    assert len(shaken) == 2
    assert shaken[0].plant.traits["height_mm"] == pytest.approx(
        polylines.length(plants[0].skeleton.stem_mm)
    )
    assert shaken[0].uncertainty["height_mm"] > 2 * steady.uncertainty["height_mm"]

    frames = burst.Burst(2)
    for index, shift in enumerate([0, 30, 60, 61, 61, 62, 90]):
        frames.offer(Frame(str(index), np.roll(scene.left, shift, 1)))
    assert {frame.source for frame in frames.stillest()} == {"3", "4"}
