import cv2
import numpy as np
import pytest

from calibration.rig import Lens, StereoRig


@pytest.fixture(scope="session")
def rig():
    return StereoRig(
        (1280, 720),
        Lens.of(531.0, 530.0, 633.0, 361.0, (-0.06, 0.02, 0.0002, -0.0003, -0.004)),
        Lens.of(529.0, 529.5, 645.0, 370.0, (-0.05, 0.015, -0.0001, 0.0002, -0.003)),
        cv2.Rodrigues(np.array([0.004, -0.01, 0.002]))[0],
        np.array([-119.9, 0.3, -0.6]),
    )
