"""Pictures that are not what they seem give the right numbers, or none and the reason."""

from dataclasses import replace
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from calibration.fit import OUT_OF_LINE
from calibration.rig import Lens, StereoRig
from edge import demo
from edge.capture.frame import Frame
from edge.capture.recordings import Recording
from edge.core import polylines, traits
from edge.core.errors import UserError
from edge.core.site import Mount, Plot, Site
from edge.core.traits import Missing
from edge.corn.pipeline import CornPipeline
from edge.pipeline import intake
from edge.wheat.pipeline import WheatPipeline
from edge.wheat.tally import Tally
from models.scenes.backdrops import soil
from models.scenes.corn import grow_corn
from models.scenes.raster import Camera, blend, draw, light
from tests.stereo import EYES, IDEAL, ZED, raw_eyes, rectified_elsewhere
from tests.support import cropstand, measure, rows

WHEAT = [frame.left for frame in islice(Recording(demo.WHEAT_VIDEO).frames(), 12)]
SIZE = WHEAT[0].shape[1::-1]
WHEAT_RIG = StereoRig.ideal(SIZE, Lens.of(500, 500, SIZE[0] / 2, SIZE[1] / 2), 120)
MISFIT = Missing(OUT_OF_LINE)


def corn(frame, **setup):
    (measurement,) = measure(CornPipeline, [frame], **setup)
    return measurement


def column(measurement, name):
    return [fused.plant.traits[name] for fused, _ in measurement.plants]


@cache
def plain():
    return corn(Frame("a", *EYES, IDEAL))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Frame("a", *rectified_elsewhere(), ZED),
        lambda: Frame("a", *(eye[::-1, ::-1].copy() for eye in EYES[::-1]), IDEAL),
    ],
    ids=["rectified", "upside down"],
)
def test_corn_is_measured_as_in_the_plain_pair(make):
    found = corn(make())
    for name in ("height_mm", "distance_mm"):
        assert column(found, name) == pytest.approx(column(plain(), name), rel=0.03)


@pytest.mark.parametrize("quarters", [1, 3])
def test_a_portrait_camera_measures_the_true_height(quarters):
    rng, size = np.random.default_rng(3), (1080, 1920)
    plant = grow_corn(rng, True, 0).moved(lambda points: points + np.array([0, 1050, 1900]))
    mesh, wall, eyes = light(plant.mesh, rng), soil(rng, (1080, 2000)), []
    for lower_mm in (0, 120 if quarters == 1 else -120):
        picture = wall[40 + lower_mm // 3 :][:1920].copy()  # at 3.2 m
        blend(picture, draw(mesh, Camera(1068, (539.5, 959.5), np.array([0, lower_mm, 0])), size))
        eyes.append(np.rot90(picture, quarters).copy())
    rig = StereoRig.ideal(size[::-1], Lens.of(1068, 1068, 959.5, 539.5), 120)
    up = np.array([quarters - 2.0, 0, 0])
    found = corn(Frame("a", *eyes, rig, up=up))
    assert found.frame.size == size
    assert column(found, "height_mm") == pytest.approx([polylines.length(plant.stem_mm)], rel=0.04)
    assert column(found, "distance_mm") == pytest.approx([1900], rel=0.04)
    assert column(found, "lean_deg")[0] < 10


def test_plants_overrule_an_imu_of_the_wrong_sign():
    found = corn(Frame("a", EYES[0], up=np.array([0, 1.0, 0])))
    assert (found.frame.quarter_turns, len(found.plants)) == (0, 3)


def test_a_video_on_its_side_is_turned_from_its_first_frame():
    frames = [Frame("a", np.rot90(EYES[0]).copy(), time_s=number / 30) for number in range(3)]
    found = [(m.frame.quarter_turns, len(m.plants)) for m in measure(CornPipeline, frames)]
    assert found == [(1, 3)] * 3


@pytest.mark.parametrize(
    ("mount", "up", "turns"),
    [
        (Mount(), (0, -1, 0), 0),
        (Mount(), (0, 0.7, -0.7), 2),
        (Mount(), (0.1, 0.2, -0.97), None),
        (Mount(), (0.7, -0.7, 0), None),
        (Mount(rotate_deg=0), (0, 1, 0), 0),
        (Mount(rotate_deg=270), None, 3),
    ],
)
def test_the_mount_or_else_gravity_says_which_way_is_up(mount, up, turns):
    assert mount.quarter_turns(up and np.array(up)) == turns


def test_corn_under_a_wrong_calibration_has_no_millimetres():
    frame = Frame("a", *raw_eyes(), replace(ZED, left=ZED.right, right=ZED.left))
    assert column(corn(frame), "height_mm") == [MISFIT] * 3
    ranged = corn(frame, site=Site(plots=[Plot(name="front", distance_mm=(2000, 4000))]))
    assert set(ranged.plots[0][1].values()) == {MISFIT}


def test_wheat_under_a_wrong_calibration_has_no_millimetres_and_no_count_in_a_range():
    frames = [
        Frame("a", image, np.roll(image, (8, -30), (0, 1)), WHEAT_RIG, number / 30)
        for number, image in enumerate(WHEAT)
    ]
    plots = [Plot(name="front", distance_mm=(0, 9000)), Plot(name="all")]
    (found,) = measure(WheatPipeline, frames, site=Site(plots=plots))
    (tally := Tally(plots)).add(found.plots)
    front, everything = map(tally.canopy, tally.plots)
    assert front["ears"] == everything["ears_per_m2"] == MISFIT
    assert {ear.traits["distance_mm"] for ear in found.plots[1].ears} == {MISFIT}


def test_a_portrait_camera_finds_the_distance_of_ears():
    height, width = SIZE  # as the camera gives it
    rig = StereoRig.ideal((width, height), Lens.of(500, 500, width / 2, height / 2), 120)
    eyes = [np.rot90(image).copy() for image in WHEAT]
    frames = [Frame("a", eye, np.roll(eye, -30, 1), rig, n / 30) for n, eye in enumerate(eyes)]
    (found,) = measure(WheatPipeline, frames, site=Site(mount=Mount(rotate_deg=90)))
    distances = [ear.traits["distance_mm"] for ear in found.plots[0].ears]
    assert found.frame.size == SIZE
    assert traits.quantile(distances, 0.5, MISFIT) == pytest.approx(2000, rel=0.01)


def test_a_calibration_that_fits_is_tested_once_a_minute_and_a_misfit_each_time(monkeypatch):
    tests, check_fit = [], intake.check_fit
    monkeypatch.setattr(intake, "check_fit", lambda *a, **k: tests.append(a) or check_fit(*a, **k))
    gate, seen = intake.Intake(Mount(), live=True), []
    for time_s, lower_px in [(0, 0), (1, 0), (59, 0), (60, 8), (61, 0), (62, 0)]:
        right = np.roll(WHEAT[0], (lower_px, -30), (0, 1))
        frame = gate.prepare(Frame("zed", WHEAT[0], right, WHEAT_RIG, time_s), True)
        seen.append((len(tests), bool(frame.rig)))
    assert seen == [(1, True), (1, True), (1, True), (2, False), (3, True), (3, True)]


def test_a_dim_photo_has_the_count_of_the_bright_one():
    photos = [Frame("a", WHEAT[0]), Frame("b", WHEAT[0] // 4)]
    bright, dim = (len(found.ears) for found in measure(WheatPipeline, photos))
    assert dim == pytest.approx(bright, rel=0.1)


def test_photos_are_not_watched_for_a_move():
    photos = [Frame("a", np.roll(WHEAT[0], shift, 1)) for shift in (0, 60, 60, 60)]
    assert not any(found.alerts for found in measure(WheatPipeline, photos))


def test_sway_is_never_measured_at_a_guessed_rate():
    with pytest.raises(UserError, match="--fps"):
        measure(WheatPipeline, [Frame("a", WHEAT[0], time_s=0, time_is_guessed=True)])


def test_the_command_counts_one_eye_and_nothing_for_a_plot_outside_it(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.hstack([WHEAT[0], np.roll(WHEAT[0], -30, 1)]))
    beyond = [[SIZE[0], 0], [2 * SIZE[0], 0], [2 * SIZE[0], SIZE[1]]]
    (site := tmp_path / "site.yaml").write_text(
        f"plots: [{{name: beyond, polygon: {beyond}}}, {{name: all}}]"
    )
    result = cropstand("wheat", tmp_path / "a.png", "--site", site, "--out", tmp_path / "out")
    (one_eye,) = measure(WheatPipeline, [Frame("a", WHEAT[0])])
    assert [(row["ears"], row["missing"]) for row in rows(tmp_path / "out/counts.csv")] == [
        ("", "ears: the plot lies outside the picture"),
        (str(len(one_eye.ears)), ""),
    ]
    assert result.returncode == 0
    assert "plot beyond" in result.stderr
    assert "only the left eye" in result.stderr
