from dataclasses import replace

import numpy as np

from edge.capture.frame import Frame
from edge.core.site import Plot, Site
from edge.outputs.page import aiming
from edge.wheat.detecting.detections import Detections

LEVEL = Frame("a", np.zeros((720, 1280, 3), np.uint8), up=np.array([0, -1.0, 0]))
NEAR, FAR = (
    Detections.from_boxes(np.array([[0, 0, side, side]], float), np.ones(1)) for side in (40, 12)
)


def test_advice_names_tilt_and_distance():
    assert aiming.for_wheat(LEVEL, NEAR) == []
    assert aiming.for_wheat(LEVEL, FAR)[0].startswith("Too far")
    assert aiming.for_wheat(replace(LEVEL, up=np.array([0.17, -0.98, 0])), NEAR) == [
        "Tilted by 10°: lower the camera's right side."
    ]
    assert aiming.for_corn(LEVEL, [])[0].startswith("No plant")


def test_the_aim_is_not_good_while_a_plot_misses_the_crop():
    beside = Plot(name="beside", polygon=[(500, 0), (600, 0), (600, 100)])
    beyond = Plot(name="beyond", polygon=[(1500, 0), (1600, 0), (1600, 100)])
    empty, outside, hint = aiming.for_wheat(LEVEL, NEAR, Site(plots=[beside, beyond]))
    assert empty == "No ears are counted in beside."
    assert outside == "No ears are counted in beyond: the plot lies outside the picture."
    assert "1280" in hint
