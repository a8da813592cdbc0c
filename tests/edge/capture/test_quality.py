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
