import json
from datetime import datetime, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from edge.capture.frame import Frame
from edge.core.assignment import best_pairs
from edge.core.choices import TrackerName
from edge.core.site import Site
from edge.core.traits import Missing
from edge.formats.mot import read_detections
from edge.outputs.messages.bodies import wheat_messages
from edge.wheat.analysis import analyse
from edge.wheat.detecting.detections import Detections
from edge.wheat.sway.camera import TRAVELLING, find_camera_motion
from edge.wheat.tracking.rooted_tracker import RootedTracker
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import TrackedFrame, Window

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(("seed", "amplitude_px"), [(0, 10), (1, 25), (571, 42), (2, 55)])
def test_each_ear_is_counted_once_and_followed_with_its_frequency(field, seed, amplitude_px):
    ears = field(amplitude_px, seed)
    result = ears.measure()
    followed, errors = ears.compare(result)
    assert result.traits["ears"] == pytest.approx(40, rel=0.05)
    assert followed.mean() > 0.92
    assert np.isfinite(errors).mean() >= 0.85
    assert np.nanmedian(errors) < 0.05
    assert np.median([ear.traits["direction_deg"] for ear in result.ears]) == pytest.approx(
        np.degrees(0.5), abs=8
    )


def test_an_ear_that_appears_late_has_its_own_frequency(field):
    ears = field(10, seconds=30, ears=12)
    ears.centres[:250, :3] += 5000 * ears.rng.uniform(1, 2, (250, 3, 2))
    assert np.max(ears.compare(ears.measure())[1][:3]) < 0.1


def test_dropped_frames_and_a_shaking_pole(field):
    ears = field(20)
    ears.centres += ears.rng.normal(0, 6, (600, 1, 2))
    kept = [
        frame
        for frame in range(600)
        if frame == 0 or (ears.rng.random() > 0.2 and not 200 < frame < 215)
    ]
    result = ears.measure(frames=kept)
    followed, errors = ears.compare(result)
    assert result.traits["ears"] == pytest.approx(40, abs=1)
    assert followed.mean() > 0.85
    assert np.nanmedian(errors) < 0.05


def test_two_close_modes_collisions_and_slow_drift(field):
    ears, second_mode = field(20), field(8, seed=1)
    offsets = ears.centres - ears.centres.mean(0)
    # The same motion played 8% faster is a second mode beside the first.
    faster = offsets[(np.arange(600) * 1.08).astype(int) % 600][..., ::-1] * 0.4
    stop = 1.3 * offsets.std(0)
    ears.centres += (
        faster
        - 1.5 * (offsets - stop).clip(0)
        + np.linspace(0, 1, 600)[:, None, None] * second_mode.rng.normal(0, 15, (40, 2))
    )
    result = ears.measure()
    followed, errors = ears.compare(result)
    assert result.traits["ears"] == pytest.approx(40, abs=1)
    assert followed.mean() > 0.9
    assert np.nanmedian(errors) < 0.07


def test_still_brief_and_travelling_views_give_no_frequency(field):
    travelling = field(10)
    travelling.centres += np.arange(600)[:, None, None] * [2.0, 0]
    for ears, reason in (
        (field(0), "too still"),
        (field(20, seconds=3), "too briefly"),
        (travelling, "travelling"),
    ):
        result = ears.measure()
        assert result.traits["ears_with_frequency"] == 0
        assert reason in result.traits["median_frequency_hz"].reason


@pytest.mark.parametrize("count", [2, 4, 6])
def test_the_jitter_of_a_few_ears_is_not_a_travelling_camera(count):
    rng = np.random.default_rng(count)
    steps = np.diff(rng.normal(0, 1, (241, count, 2)), axis=0)
    assert (
        find_camera_motion(rng.uniform(0, 300, (count, 2)), steps, None).unknown is not TRAVELLING
    )


def test_the_papers_tracker_follows_a_light_breeze_but_loses_to_the_default_in_a_gale(field):
    def followed(amplitude_px, tracker):
        ears = field(amplitude_px, seconds=8)
        return ears.compare(ears.measure(tracker))[0].mean()

    assert followed(5, TrackerName.paper) > 0.85
    assert followed(50, TrackerName.paper) < followed(50, TrackerName.rooted) - 0.1


def test_the_minimum_score_decides_which_boxes_start_tracks_and_count():
    found = Detections.from_boxes(
        np.c_[[50, 200, 350], np.full((3, 3), 40.0)], np.r_[0.9, 0.5, 0.2]
    )
    for name in TrackerName:
        for min_score, ears in ((0.1, 3), (0.35, 2), (0.6, 1)):
            tracker = TRACKERS[name](min_score)
            frames = [
                TrackedFrame(k + 1, k / 30, found, tracker.update(k / 30, found)) for k in range(20)
            ]
            (result,) = analyse(Window(tuple(frames)), name, Site(), min_score=min_score)
            assert result.traits["ears"] == ears


def test_ears_that_tilt_as_they_swing_seldom_change_their_ids():
    rng, tracker = np.random.default_rng(0), RootedTracker()
    phases, rests = rng.uniform(0, 6, 12), np.c_[np.arange(12) * 150, np.zeros(12)]
    ids = []
    for frame in range(300):
        tilts = 0.9 * np.sin(frame / 5 + phases)
        sides = np.abs(np.c_[np.sin(tilts), np.cos(tilts)]) * 60 + 10
        corners = rests + np.outer(tilts, [40, 0]) - sides / 2
        found = Detections.from_boxes(np.c_[corners, sides], np.ones(12))
        ids.append(tracker.update(frame / 30, found))
    assert np.mean(np.diff(ids[100:], axis=0) != 0) < 0.05  # a fixed spread of sides gives 0.29


def test_a_box_that_ignores_the_wind_is_no_ear(field):
    ears = field(20)
    ears.centres[:, :3] = ears.centres[0, :3]
    assert ears.measure().traits["ears"] == 37


def test_an_ear_that_swings_out_of_the_picture_keeps_its_whole_swing():
    times, tracker, frames = np.arange(300) / 30, RootedTracker(), []
    for number, (time_s, x) in enumerate(zip(times, 20 + 30 * np.sin(7 * times), strict=True)):
        left = max(x - 30, 0)
        found = Detections.from_boxes(np.array([[left, 100, x + 30 - left, 40]]), np.ones(1))
        ids = tracker.update(time_s, found, (300, 300))
        frames.append(TrackedFrame(number, time_s, found, ids, np.zeros((2, 2, 2))))
    first = Frame("a", np.zeros((300, 300, 3), np.uint8))
    (ear,) = analyse(Window(tuple(frames), first), TrackerName.rooted, Site())[0].ears
    assert ear.traits["amplitude_px"] == pytest.approx(30 / np.sqrt(2), rel=0.03)
    boxes, shown = ear.trajectory.boxes_px()
    assert boxes[shown].min() >= 0
    assert shown.mean() == pytest.approx(np.mean(20 + 30 * np.sin(7 * times) > 0), abs=0.03)


def test_frames_may_count_from_zero(tmp_path):
    def read(first):
        (tmp_path / "det.txt").write_text(f"{first},1,5,5,9,9,1\n{first + 2},1,7,5,9,9,1\n")
        return [found.boxes.tolist() for found in read_detections(tmp_path / "det.txt")]

    assert read(0) == read(1) == [[[4, 4, 9, 9]], [], [[6, 4, 9, 9]]]


def test_ghosts_are_forgotten_so_memory_stays_bounded():
    rng, tracker = np.random.default_rng(0), RootedTracker()
    for frame in range(1500):
        tracker.update(
            frame / 30,
            Detections.from_boxes(
                np.c_[rng.uniform(0, 1500, (5, 2)), rng.uniform(20, 80, (5, 2))], np.full(5, 0.6)
            ),
        )
    assert len(tracker._ears) < 100


@given(seeds, st.sampled_from(TrackerName), st.lists(st.integers(0, 6), min_size=5, max_size=25))
def test_any_detections_give_distinct_ids_and_valid_messages(seed, name, counts):
    rng, tracker, window, time_s = np.random.default_rng(seed), TRACKERS[name](), [], 0.0
    for count in counts:
        time_s += rng.choice([0.001, 0.033, 0.033, 1.9])
        found = Detections.from_boxes(
            rng.integers(1, 4, (count, 4)) * 20.0, rng.uniform(0.1, 1, count)
        )
        ids = tracker.update(time_s, found)
        assert len(set(ids[ids > 0])) == (ids > 0).sum()
        window.append(TrackedFrame(len(window) + 1, time_s, found, ids))
    (result,) = analyse(Window(tuple(window)), name, Site())
    *_, canopy = (
        json.loads(m.encode("a")) for m in wheat_messages(datetime.now(timezone.utc), result)
    )
    assert {key for key, value in result.traits.items() if isinstance(value, Missing)} == set(
        canopy["missing"]
    )


@given(seeds, st.sampled_from([(7, 9, 0), (9, 7, 0), (30, 30, -3), (220, 230, -3)]))
def test_sparse_matching_is_as_good_as_dense(seed, problem):
    gains = np.random.default_rng(seed).normal(problem[2], 2, problem[:2])
    rows, columns = np.indices(gains.shape).reshape(2, -1)
    best = gains.clip(0)[linear_sum_assignment(gains.clip(0), maximize=True)].sum()
    assert gains.ravel()[best_pairs(rows, columns, gains.ravel())].sum() == pytest.approx(
        best, abs=0.05
    )


def test_trajectories_are_split_into_messages_under_the_limit(field):
    result = field(15, ears=90, seconds=30).measure()
    payloads = [
        m.encode("a")
        for m in wheat_messages(datetime.now(timezone.utc), result)
        if m.topic == "wheat/trajectories"
    ]
    assert len(payloads) > 1
    assert max(map(len, payloads)) < 256_000
    assert [ear["ear"] for p in payloads for ear in json.loads(p)["ears"]] == [
        e.trajectory.track.ear for e in result.ears
    ]
