import cv2
import numpy as np
import pytest

from edge import demo
from edge.capture.frame import Frame
from edge.capture.pictures import read_picture
from edge.capture.quality import FrameInspector
from models.scenes.bundled import wheat_clip

LEFT, RIGHT = np.hsplit(read_picture(demo.CORN_PICTURE), 2)


@pytest.mark.parametrize(
    ("left", "right", "fault"),
    [
        (cv2.add(LEFT, 1), RIGHT, None),
        (cv2.convertScaleAbs(LEFT, alpha=0.6), cv2.convertScaleAbs(RIGHT, alpha=0.6), None),
        (LEFT // 12, RIGHT, "dark"),
        (cv2.blur(LEFT, (61, 61)) // 3 + 140, RIGHT, "fogged"),
        (LEFT // np.uint8([1, 4, 1]), RIGHT, "magenta"),
        (LEFT, RIGHT, "frozen"),
        (np.vstack([LEFT[:600], np.roll(LEFT[600:], 700, 1)]), RIGHT, "torn"),
        (RIGHT, LEFT, "torn"),
    ],
    ids=["noise", "cloud", "dark", "fogged", "magenta", "frozen", "torn", "swapped"],
)
def test_bad_frames_are_recognised(left, right, fault):
    inspector = FrameInspector(live=True)
    assert inspector.fault(Frame("zed", cv2.add(LEFT, 2), RIGHT, time_s=-0.03)) is None
    assert inspector.fault(Frame("zed", LEFT, RIGHT, time_s=0)) is None
    assert inspector.fault(Frame("zed", left, right, time_s=0.03)) == fault


def test_a_gale_under_a_still_sky_is_not_torn():
    inspector, clip = FrameInspector(live=True), wheat_clip(0, 1, amplitude_px=50)
    frames = (
        Frame("zed", np.vstack([LEFT[:200, :640], image]), time_s=n / 30)
        for n, image in enumerate(clip.frames())
    )
    assert {inspector.fault(frame) for frame in frames} == {None}


def seedling_on(level):
    picture = np.full((2000, 2400, 3), level, np.uint8)
    for tip in ((1200, 1400), (1150, 1440), (1260, 1450)):
        cv2.line(picture, (1200, 1520), tip, (50, 140, 80), 8, cv2.LINE_AA)
    return picture


def night_with_a_lamp():
    return cv2.circle(LEFT // 20, (300, 200), 30, (230, 250, 255), -1)


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: seedling_on(245), None),
        (lambda: seedling_on(5), None),
        (lambda: cv2.resize(LEFT, (64, 36), interpolation=cv2.INTER_AREA), None),
        (lambda: cv2.resize(LEFT[::8, ::8], (3840, 2160), interpolation=cv2.INTER_CUBIC), None),
        (night_with_a_lamp, "dark"),
        (lambda: np.full_like(LEFT, 245), "fogged"),
    ],
    ids=["white chamber", "black cloth", "tiny", "enlarged", "night", "blank"],
)
def test_only_photos_that_show_nothing_are_rejected(make, fault):
    assert FrameInspector(live=False).fault(Frame("a", make())) == fault
