import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core import polylines
from edge.corn.depth.matching import fit_curves
from edge.corn.measuring.measure import leaf_traits
from tests.benchmarks.corn_accuracy import true_leaf

UP = np.array([0.0, -1, 0])
STEM = np.linspace([0, 1000, 3000], [0, -1000, 3000], 48)


def arc(start_deg, radius, azimuth_deg=0):
    """A midrib from half way up the stem, bending through a right angle and a half."""
    tilts, azimuth = np.radians(start_deg + np.linspace(0, 135, 400)), np.radians(azimuth_deg)
    out, rise = (
        radius * (np.cos(tilts[0]) - np.cos(tilts)),
        radius * (np.sin(tilts) - np.sin(tilts[0])),
    )
    return np.c_[out * np.cos(azimuth), -rise, 3000 + out * np.sin(azimuth)]


@given(
    st.floats(10, 40),
    st.floats(250, 400),
    st.floats(5, 355),
    st.tuples(*[st.floats(-0.6, 0.6)] * 3),
)
def test_traits_of_a_circular_leaf_however_the_camera_is_turned(
    start_deg, radius, azimuth_deg, turn
):
    midrib = arc(start_deg, radius, azimuth_deg)
    assert leaf_traits(midrib[None], STEM, UP)[0]["azimuth_deg"] == pytest.approx(azimuth_deg)
    rotation = cv2.Rodrigues(np.array(turn))[0]
    (found,) = leaf_traits(midrib[None] @ rotation, STEM @ rotation, UP @ rotation)
    # The highest point is where the midrib is level, and a chord leans by half of its arc.
    assert found["angle_deg"] == pytest.approx(start_deg + (90 - start_deg) / 8, abs=1)
    assert found["length_mm"] == pytest.approx(radius * np.radians(135), rel=1e-4)
    assert found["collar_height_mm"] == pytest.approx(1000)
    assert found["paper_length_mm"] < found["length_mm"]


def test_a_leaf_that_hangs_from_its_collar_is_measured_five_centimetres_out():
    assert leaf_traits(arc(100, 300)[None], STEM, UP)[0]["angle_deg"] == pytest.approx(
        100 + np.degrees(50 / 300) / 2, abs=1
    )


def test_the_angle_is_steadier_than_its_definition_on_a_noisy_midrib():
    rng, midrib = np.random.default_rng(0), arc(25, 350, 40)[::8]
    true = true_leaf(midrib, STEM)["angle_deg"]
    noisy = [midrib + rng.normal(0, 4, midrib.shape) for _ in range(60)]
    fitted = [leaf["angle_deg"] - true for leaf in leaf_traits(np.array(noisy), STEM, UP)]
    literal = [true_leaf(leaf, STEM)["angle_deg"] - true for leaf in noisy]
    assert np.abs(fitted).mean() < 0.9 * np.abs(literal).mean()


@given(st.integers(0, 2**32 - 1), st.floats(0, 1))
def test_a_point_along_a_line_is_nearest_to_itself(seed, share):
    line = np.random.default_rng(seed).uniform(0.1, 1, (8, 3)).cumsum(0)
    along = share * polylines.length(line)
    assert polylines.nearest(line, polylines.points_at(line, along)) == pytest.approx(
        (along, 0), abs=1e-9
    )


@given(st.integers(0, 2**32 - 1))
def test_a_batch_of_lines_gives_the_points_that_each_gives_alone(seed):
    rng = np.random.default_rng(seed)
    lines, distances = rng.normal(size=(5, 8, 3)), rng.uniform(-3, 25, (5, 9))
    alone = list(map(polylines.points_at, lines, distances))
    assert polylines.points_at(lines, distances) == pytest.approx(np.array(alone))


def test_the_fit_passes_over_matches_that_fell_on_the_background():
    along = np.linspace(0, 1, 48)
    true = 3 * np.sin(2 * along)
    values = true + np.random.default_rng(0).normal(0, 0.15, 48)
    values[[5, 6, 7, 20, 33, 34]] -= 12
    prior = 9 * np.exp(-0.5 * ((along[:, None] - along) / 0.5) ** 2)
    fitted = fit_curves(values[None], np.full((1, 48), 0.2), prior[None])
    assert np.abs(fitted - true).max() < 0.25
