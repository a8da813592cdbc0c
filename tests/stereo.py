"""The bundled corn picture as a camera with real lenses would give it, raw and rectified."""

from functools import cache

import cv2
import numpy as np

from calibration.rig import Lens, StereoRig
from edge import demo
from edge.capture.pictures import read_picture

EYES = tuple(eye.copy() for eye in np.hsplit(read_picture(demo.CORN_PICTURE), 2))
IDEAL = StereoRig.ideal((1920, 1080), Lens.of(1068, 1068, 960, 540), 120)
ZED = StereoRig(
    IDEAL.size,
    Lens.of(1085, 1085, 951, 536, (-0.05, 0.02, 0.0002, 0, -0.005)),
    Lens.of(1083, 1083, 964, 548, (-0.045, 0.015, 0, -0.0001, -0.004)),
    np.eye(3),
    IDEAL.translation_mm,
)


@cache
def raw_eyes():
    maps = (
        cv2.initInverseRectificationMap(
            lens.matrix, lens.distortion, np.eye(3), IDEAL.left.matrix, ZED.size, cv2.CV_32FC1
        )
        for lens in (ZED.left, ZED.right)
    )
    return tuple(cv2.remap(eye, *xy, cv2.INTER_LINEAR) for eye, xy in zip(EYES, maps, strict=True))


@cache
def rectified_elsewhere():
    """As OpenCV does it, zoomed until no border shows."""
    lenses = [(lens.matrix, lens.distortion) for lens in (ZED.left, ZED.right)]
    found = cv2.stereoRectify(
        *lenses[0], *lenses[1], ZED.size, ZED.rotation, ZED.translation_mm[:, None], alpha=0
    )
    return tuple(
        cv2.remap(
            eye,
            *cv2.initUndistortRectifyMap(*lens, turn, projection, ZED.size, cv2.CV_32FC1),
            cv2.INTER_LINEAR,
        )
        for eye, lens, turn, projection in zip(raw_eyes(), lenses, found, found[2:], strict=False)
    )
