"""Sway that is the crop's own: not the pole's, the exposure's or the depth's noise."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.rig import Lens, StereoRig
from edge.core.choices import TrackerName
from edge.core.site import Plot, Site
from edge.core.traits import Missing
from edge.wheat.analysis import analyse
from edge.wheat.depth.millimetres import ears_per_m2, with_millimetres
from edge.wheat.detecting.detections import Detections
from edge.wheat.sway.camera import NOTHING_STILL, find_camera_motion
from edge.wheat.sway.ears import LOST
from edge.wheat.sway.flow import CanopyFlow, canopy_frequency, patch_steps
from edge.wheat.sway.spectra import LIKE_CAMERA, STILL, TOO_SHORT
from edge.wheat.tracking.texture import EarTexture
from tests.edge.wheat.stems import blown_stems

TIMES = np.arange(180) / 30
SIZE = np.array([320, 240])
RIG = StereoRig.ideal((700, 700), Lens.of(700, 700, 350, 350), 120)


def wave(hertz, times=TIMES):
    return np.sin(2 * np.pi * hertz * times)


def mottled(seed):
    noise = np.random.default_rng(seed).integers(40, 200, SIZE[::-1] // 8, np.uint8)
    return cv2.resize(noise, SIZE, interpolation=cv2.INTER_CUBIC)


def moved(picture, right_px, roll_deg=0.0):
    warp = cv2.getRotationMatrix2D(SIZE / 2, roll_deg, 1)
    warp[0, 2] += right_px
    return cv2.warpAffine(picture, warp, SIZE, borderMode=cv2.BORDER_REFLECT)


def watch(pictures):
    """The camera's traits, and the canopy's frequency."""
    flow = CanopyFlow()
    places, steps = patch_steps(np.array([flow.step(picture) for picture in pictures]), SIZE)
    camera = find_camera_motion(places, steps, SIZE)
    return camera.traits(TIMES), canopy_frequency(TIMES, steps, camera.paths_px(places), 240)


def test_a_pole_is_measured_and_gives_a_still_canopy_no_frequency():
    camera, canopy = watch(moved(mottled(0), 4 * swing, swing) for swing in wave(1.5))
    assert canopy is LIKE_CAMERA
    assert camera["camera_motion_px"] == pytest.approx(4 / np.sqrt(2), rel=0.1)
    assert camera["camera_roll_deg"] == pytest.approx(1 / np.sqrt(2), rel=0.1)
    assert camera["camera_frequency_hz"] == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("pole_px", [0, 3])
def test_a_canopy_that_sways_as_one_before_a_still_background_is_not_the_camera(pole_px):
    camera, canopy = watch(
        moved(np.vstack([mottled(0)[:60], moved(mottled(1), 5 * sway)[60:]]), pole_px * shake)
        for sway, shake in zip(wave(1.2), wave(2.5), strict=True)
    )
    assert camera["camera_motion_px"] == pytest.approx(pole_px / np.sqrt(2), abs=0.3)
    assert canopy == pytest.approx(1.2, abs=0.1)


def test_a_lone_ear_against_a_blank_sky_is_not_the_camera():
    sky = np.full(SIZE[::-1], 200, np.uint8)
    sky[:, 135:185] = mottled(0)[:, 135:185]
    camera, canopy = watch(moved(sky, 6 * sway) for sway in wave(1.2))
    assert camera["camera_motion_px"] is NOTHING_STILL
    assert canopy == pytest.approx(1.2, abs=0.1)


def test_hunting_exposure_moves_neither_the_canopy_nor_an_ears_texture():
    scene = mottled(0)
    pictures = [cv2.addWeighted(scene, 1 + gain, scene, 0, 128 * gain) for gain in 0.15 * wave(2)]
    camera, canopy = watch(pictures)
    assert (camera["camera_motion_px"], canopy) == (0, STILL)

    corners = np.random.default_rng(0).uniform(20, 180, (30, 2))
    ears = Detections.from_boxes(np.c_[corners, np.full((30, 2), 30)], np.ones(30))
    texture, still = EarTexture(), np.zeros((30, 2))
    texture.carry(pictures[0], 1, ears, still)
    carried, _ = texture.carry(moved(pictures[1], 2), 1, ears, still)
    assert len(carried) >= 27
    assert np.median(np.abs(carried.steps_px - [2, 0])) < 0.1


def test_no_ear_is_carried_across_a_blank_sky():
    rng, texture = np.random.default_rng(0), EarTexture()
    skies = rng.normal(180, 1.5, (5, *SIZE[::-1])).astype(np.uint8)
    skies[:, 200:] = mottled(0)[200:]
    corners = rng.uniform(20, 140, (30, 2))
    ears = Detections.from_boxes(np.c_[corners, np.full((30, 2), 30)], np.ones(30))
    texture.carry(skies[0], 1, ears, np.zeros((30, 2)))
    for sky in skies[1:]:
        ears, _ = texture.carry(sky, 1, ears, np.full((len(ears), 2), 6.0))
    assert len(ears) <= 1


def test_thrashing_ears_that_keep_vanishing_get_no_sway(field):
    storm, frames = field(130), np.arange(600)
    window = storm.window()
    # Every second and a half, a gust presses them all out of sight.
    hidden = [replace(f, ears=f.ears[:0], ids=f.ids[:0]) for f in window.frames]
    glimpsed = tuple((hidden if index % 45 < 15 else window.frames)[index] for index in frames)
    (result,) = analyse(replace(window, frames=glimpsed), TrackerName.rooted, Site())
    assert len(result.ears) > 10
    assert result.traits["median_frequency_hz"] is LOST
    assert result.traits["median_amplitude_px"] is LOST


def test_ears_that_are_only_hidden_in_a_light_wind_keep_their_amplitude(field):
    window = field(10).window()
    # They show for a second and a half in every five, too seldom for a bridge between.
    glimpsed = tuple(
        frame if index % 150 < 45 else replace(frame, ears=frame.ears[:0], ids=frame.ids[:0])
        for index, frame in enumerate(window.frames)
    )
    (result,) = analyse(replace(window, frames=glimpsed), TrackerName.rooted, Site())
    assert result.traits["median_frequency_hz"] is TOO_SHORT
    assert result.traits["median_amplitude_px"] == pytest.approx(11, rel=0.3)


def test_a_pole_is_taken_out_of_bare_detections(field):
    shake = 8 * wave(2.6, np.arange(600) / 30)[:, None, None] * [1, 0]
    still, windy = field(0), field(20)
    still.centres += shake
    result = still.measure()
    traits = result.traits
    assert traits["ears_with_frequency"] <= 1  # two ears that overlap can swap boxes
    assert [ear.traits["frequency_hz"] for ear in result.ears].count(LIKE_CAMERA) >= 38
    assert traits["median_amplitude_px"] < 1.5

    before = windy.measure().traits
    assert before["camera_motion_px"] is NOTHING_STILL
    windy.centres += shake
    after = windy.measure().traits
    assert after["camera_motion_px"] == pytest.approx(8 / np.sqrt(2), rel=0.15)
    for name in ("median_frequency_hz", "median_amplitude_px"):
        assert after[name] == pytest.approx(before[name], rel=0.03)


def test_damping_is_the_bending_stems_own_within_its_stated_error(field):
    misses, errors = [], []
    for seed in range(4):
        true = np.median(blown_stems(seed, 40, 30).damping_ratios)
        traits = field(20, seed, seconds=30).measure().traits
        misses.append(traits["median_damping_ratio"] / true - 1)
        errors.append(traits["damping_error"] / true)
    assert abs(np.mean(misses)) < 0.1
    assert np.abs(misses).max() < 2.5 * np.mean(errors) < 0.4


@pytest.fixture(scope="module")
def swaying(field):
    return field(4, ears=12).measure()


def at_depth(ear, times_s, depths_mm):
    track = ear.trajectory.track
    points = np.outer(np.where(track.frames % 2, np.nan, depths_mm[track.frames]), np.ones(3))
    ear = replace(
        ear, trajectory=replace(ear.trajectory, track=track.with_sightings(points_mm=points))
    )
    return with_millimetres(ear, times_s, RIG, None, None)


@pytest.mark.parametrize("depth_sway_mm", [0, 20])
def test_depth_noise_is_not_sway_and_sway_in_depth_is(swaying, depth_sway_mm):
    rng, times = np.random.default_rng(0), swaying.times_s
    ratios = []
    for ear in swaying.ears:
        depths = 1400 + depth_sway_mm * np.sqrt(2) * wave(1.1, times)
        true = np.c_[(ear.trajectory.centres_px - 350) / 700, np.ones(600)] * depths[:, None]
        measured = at_depth(ear, times, depths + rng.normal(0, 15, 600)).traits["amplitude_mm"]
        ratios.append(measured / np.sqrt(true.var(0).sum()))
    assert np.median(ratios) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("pitch_deg", [60, 30])
def test_a_range_of_distances_limits_the_area_as_well_as_the_count(swaying, pitch_deg):
    pitch, (near, far) = np.radians(pitch_deg), (1100, 1500)
    up = np.array([0, -np.cos(pitch), -np.sin(pitch)])
    ears = [replace(ear, points_mm=-1000 * up[None]) for ear in swaying.ears]
    plot = Plot(name="strip", distance_mm=(near, far))
    # The view is as wide as it is distant, so the strip is a trapezium.
    area_m2 = (near + far) / 2 * (far - near) / np.cos(pitch) / 1e6
    assert ears_per_m2(ears, plot, RIG, up) == pytest.approx(12 / area_m2, rel=0.02)
    assert isinstance(ears_per_m2(ears, None, RIG, up), Missing) == (pitch_deg == 30)
