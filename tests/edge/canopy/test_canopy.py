from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.rig import Lens, StereoRig
from edge.canopy.history import CanopyHistory
from edge.canopy.meter import NO_SOIL, CanopyMeter
from edge.canopy.plots import CORN, NOTHING_STANDS, WHEAT
from edge.canopy.soil import find_soil
from edge.capture.frame import Frame
from edge.core.clock import EARLIEST_TIME
from edge.core.site import Mount, Plot, Site
from tests.plots import sown_plot

FRONT = Plot(name="front", distance_mm=(2400, 3400))
LEVEL, DOWN = Mount(pitch_deg=0), Mount(pitch_deg=90)
sown = cache(sown_plot)


def heights(frame, mount, *plots, habit=CORN):
    meter = CanopyMeter(habit, Site(mount=mount, plots=list(plots)), None)
    return [values["canopy_height_mm"] for values in meter.measure(frame).traits]


@pytest.mark.parametrize("height_mm", [250, 900, 1900])
def test_the_front_row_is_measured_from_seedling_to_tassel(height_mm):
    frame, true_mm = sown(0, height_mm)
    assert heights(frame, LEVEL, FRONT) == [pytest.approx(true_mm, rel=0.06, abs=50)]


def test_without_plots_the_nearest_row_counts_and_a_wrong_pitch_does_no_harm():
    frame, true_mm = sown(0, 1900)
    assert heights(frame, Mount(pitch_deg=4)) == [pytest.approx(true_mm, rel=0.06)]


def test_a_polygon_around_the_roots_holds_their_tops():
    frame, true_mm = sown(0, 1900)
    roots = Plot(name="roots", polygon=[(400, 870), (1520, 870), (1520, 1000), (400, 1000)])
    path = Plot(name="path", polygon=[(0, 1020), (400, 1020), (400, 1080), (0, 1080)])
    assert heights(frame, LEVEL, roots, path) == [pytest.approx(true_mm, rel=0.06), NOTHING_STANDS]


def blanked(frame, rows):
    eyes = frame.left.copy(), frame.right.copy()
    for eye in eyes:
        eye[rows] = 128
    return replace(frame, left=eyes[0], right=eyes[1])


def test_hidden_soil_comes_from_the_mount_or_from_an_earlier_run():
    frame, true_mm = sown(0, 1900)
    hidden, expected = blanked(frame, slice(760, None)), pytest.approx(true_mm, rel=0.06)
    assert heights(hidden, LEVEL, FRONT) == [NO_SOIL]
    assert heights(hidden, Mount(pitch_deg=0, height_mm=1050), FRONT) == [expected]
    site = Site(mount=LEVEL, plots=[FRONT])
    state = CanopyMeter(CORN, site, {}.get).measure(frame).state
    (later,) = CanopyMeter(CORN, site, state.get).measure(hidden).traits
    assert later["canopy_height_mm"] == expected


def test_tops_above_the_picture_give_no_height():
    frame, _ = sown(0, 1900)
    lens = Lens.of(1068, 1068, 960, 540 - 400)
    cut = Frame("a", frame.left[400:], frame.right[400:], StereoRig.ideal((1920, 680), lens, 120))
    assert heights(cut, LEVEL, FRONT)[0].reason == "the canopy's top is out of the picture"


def wheat_from_above(ears_mm):
    """Ears and lower leaves as textured discs that hide the soil, 2 m under the camera."""
    rng, eyes = np.random.default_rng(0), np.zeros((2, 360, 640, 3), np.uint8)
    levels = np.r_[rng.uniform(0.4, 0.85, 3000) * ears_mm, rng.normal(ears_mm, 30, 150)]
    for level in np.sort(levels):
        spot, disparity = rng.uniform(0, (760, 360)), 400 * 120 / (2000 - level)
        for offset in rng.normal(0, 3, (4, 2)):
            colour = rng.uniform(20, 250, 3).tolist()
            for eye, shift in zip(eyes, (0, disparity), strict=True):
                centre = (16 * (spot + offset - (shift, 0))).astype(int).tolist()
                cv2.circle(eye, centre, 80, colour, -1, cv2.LINE_AA, 4)
    return Frame("a", *eyes, StereoRig.ideal((640, 360), Lens.of(400, 400, 320, 180), 120))


def test_a_closed_wheat_canopy_is_measured_at_its_ears_and_never_taken_for_soil():
    frame, mount = wheat_from_above(900), Mount(pitch_deg=90, height_mm=2000)
    assert heights(frame, mount, habit=WHEAT) == [pytest.approx(900, rel=0.04)]
    assert heights(frame, DOWN, habit=WHEAT) == [NO_SOIL]


def season(frames, hours_apart):
    state, start = {}, datetime(2027, 6, 1, tzinfo=timezone.utc)
    for index, frame in enumerate(frames):
        meter = CanopyMeter(CORN, Site(mount=LEVEL, plots=[FRONT]), state.get)
        result = meter.measure(
            replace(frame, captured=start + timedelta(hours=index * hours_apart))
        )
        state |= result.state
        yield result


def test_a_plot_that_falls_out_of_sight_raises_an_alert():
    frame, _ = sown(0, 1900)
    results = season([frame] * 3 + [blanked(frame, slice(940))] * 4, 0.5)
    assert [(n, a.text) for n, result in enumerate(results) for a in result.alerts] == [
        (5, "The canopy has lain out of sight for an hour")
    ]


def test_growth_follows_the_canopy():
    (young, young_mm), (old, old_mm) = sown(0, 250), sown(0, 900)
    *_, last = season([young] * 3 + [old] * 3, 12)
    slope = last.traits[0]["canopy_growth_mm_day"]
    assert slope == pytest.approx((old_mm - young_mm) / 2, rel=0.1)


def test_each_lasting_fall_is_announced_once():
    history, alerts = CanopyHistory(standing=[(EARLIEST_TIME, -900)]), []
    levels = [-900] * 20 + [-1200] * 3 + [-900] * 5 + [-1200] * 500 + [-1600] * 100
    for window, level in enumerate(levels):
        history = CanopyHistory.model_validate_json(history.model_dump_json())
        if drop := history.observe(EARLIEST_TIME + window * 600, level, None):
            alerts.append((window, drop))
    assert alerts == [(34, 300), (534, 400)]


@given(st.integers(0, 999), st.floats(-0.08, 0.08), st.floats(0.2, 0.9))
def test_sloping_soil_is_found_under_any_foliage(seed, slope, soil_share):
    rng, up = np.random.default_rng(seed), np.array([0.0, -1, 0])
    x, z = rng.uniform((-2000, 1500), (2000, 5000), (5000, 2)).T
    true = np.where(
        rng.random(5000) < soil_share, rng.normal(0, 8, 5000), rng.uniform(0, 2000, 5000)
    )
    points = np.c_[x, 1200 - slope * z - true, z]
    assert find_soil(points, up).heights_mm(points) == pytest.approx(true, abs=15)
