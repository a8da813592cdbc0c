from contextlib import closing

import cv2
import numpy as np
import pytest

from edge.core.choices import RunnerSettings
from edge.inference.backends import open_runner
from edge.inference.networks import WHEAT
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE
from edge.wheat.detecting.photos import find_ears
from edge.wheat.detecting.scale import VideoScale, working_scale
from models.scenes import backdrops, wheat
from models.scenes.bundled import wheat_clip


@pytest.fixture(scope="module")
def runner():
    with closing(open_runner(WHEAT, RunnerSettings())) as runner:
        yield runner


@pytest.fixture(scope="module")
def clip():
    return wheat_clip(seed=7, seconds=0.1)


def ears_on(clip, size, necks_px, zoom):
    """A picture of a few ears before the sky, and their corners."""
    picture = np.full((*size[::-1], 3), (200, 130, 70), np.uint8)
    corners = [
        wheat.stand_up(picture, culm, np.array(neck, float), zoom, 0.0)
        for culm, neck in zip(clip.culms, necks_px, strict=False)
    ]
    return picture, np.array(corners)


@pytest.mark.parametrize(
    ("size", "necks_px", "zoom"),
    [
        ((1280, 720), [(400, 620), (850, 600)], 8),
        ((1280, 720), [(640, 600)], 5),
        ((1920, 512), [(60, 200), (150, 400), (1780, 300), (1860, 200)], 1.4),
    ],
    ids=["two large ears", "one ear", "at the edges"],
)
def test_a_few_ears_are_each_boxed_whole(runner, clip, size, necks_px, zoom):
    picture, corners = ears_on(clip, size, necks_px, zoom)
    found = find_ears(runner, picture, MIN_PHOTO_SCORE).corners
    np.testing.assert_allclose(found[found[:, 0].argsort()], corners, atol=0.2 * zoom * clip.ear_px)


def test_a_known_distance_gives_the_scale(runner, clip):
    picture = cv2.resize(next(clip.frames()), None, fx=4, fy=4)
    mm_per_px = 90 / (4 * clip.ear_px)
    assert 36 < working_scale(runner, picture, mm_per_px) * 4 * clip.ear_px < 80


def test_a_video_finds_its_scale_once_ears_appear(runner, clip):
    scale, soil = VideoScale(runner), backdrops.soil(np.random.default_rng(0), (1280, 720))
    scale.choose(soil, 0.0, lambda: None)
    assert not scale.shows_wheat
    picture, _ = ears_on(clip, (1280, 720), [(400, 620), (850, 600)], 8)
    assert scale.choose(picture, 2.1, lambda: None) < 0.35
    assert scale.shows_wheat
    scale.choose(soil, 4.2, lambda: None)
    assert not scale.shows_wheat
