from contextlib import closing

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from calibration.rig import Lens, StereoRig
from edge.capture.frame import Frame
from edge.core.choices import RunnerSettings, TrackerName
from edge.core.site import Mount, Plot, Site
from edge.wheat.analysis import analyse
from edge.wheat.follower import EarFollower
from edge.wheat.tracking.window import Window
from models.scenes import backdrops
from models.scenes.bundled import wheat_clip


@pytest.fixture
def follower():
    with closing(EarFollower(RunnerSettings(), TrackerName.rooted, None)) as follower:
        yield follower


@pytest.fixture(scope="module")
def clip():
    return wheat_clip(seed=7, seconds=6)


@pytest.mark.parametrize("zoom", [0.3, 1, 5])
def test_the_working_scale_is_found_from_distant_ears_to_close_ups(follower, clip, zoom):
    picture = cv2.resize(next(clip.frames()), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert len(follower.find_ears(Frame("a", picture))) == pytest.approx(len(clip.culms), rel=0.15)


def test_a_large_photo_is_tiled_with_no_duplicates_at_the_seams(follower, clip):
    picture = cv2.resize(next(clip.frames()), None, fx=0.9, fy=0.9)
    ears = follower.find_ears(Frame("a", np.tile(picture, (7, 6, 1))))
    assert len(ears) == pytest.approx(42 * len(clip.culms), rel=0.06)
    assert (cdist(ears.centres_px, ears.centres_px) < 8).sum() - len(ears) < 0.01 * len(ears)


@pytest.mark.parametrize("scenery", [backdrops.sky, backdrops.soil, backdrops.weedy_soil])
def test_scenery_has_no_ears(follower, scenery):
    assert not len(follower.find_ears(Frame("a", scenery(np.random.default_rng(70), (960, 540)))))


def test_a_stereo_camera_gives_millimetres_heights_and_density(follower, clip):
    rig, disparity = StereoRig.ideal((640, 384), Lens.of(400, 400, 320, 192), 120), 40
    pairs = enumerate(zip(clip.frames(), clip.frames(disparity), strict=True))
    frames = [Frame("a", *eyes, rig, index / 30) for index, eyes in pairs]
    window = Window(tuple(follower.start(frame)() for frame in frames), frames[0])
    plots = [
        Plot(name="behind", distance_mm=(1400, 3000)),
        Plot(name="near", distance_mm=(1000, 1400)),
    ]
    behind, near = analyse(
        window,
        TrackerName.rooted,
        Site(mount=Mount(pitch_deg=90, height_mm=2000), plots=plots),
    )

    mm_per_px = 120 / disparity
    assert behind.traits["ears"] <= 1  # one blurred stalk scores right at the threshold
    assert near.traits["ears"] == pytest.approx(len(clip.culms), abs=2)
    assert near.traits["median_height_mm"] == pytest.approx(2000 - 400 * mm_per_px, abs=15)
    assert near.traits["ears_per_m2"] == pytest.approx(
        near.traits["ears"] / (640 * 384 * mm_per_px**2 / 1e6), rel=0.03
    )
    assert near.traits["median_amplitude_mm"] == pytest.approx(
        near.traits["median_amplitude_px"] * mm_per_px, rel=0.1
    )

    (level,) = analyse(window, TrackerName.rooted, Site(mount=Mount(pitch_deg=10)))
    assert level.traits["ears_per_m2"].reason == "the view is too flat for an area"
