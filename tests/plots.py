"""A rendered plot of corn, with the true height of its front row."""

import numpy as np

from edge.capture.frame import Frame
from models.scenes.backdrops import sky
from models.scenes.corn import grow_corn
from models.scenes.stereo_rig import CAMERA_HEIGHT_MM, photograph

ROW_GAP_MM = 760


def sown_plot(seed, height_mm, spacing_mm=250):
    """Two rows. The one behind is a tenth taller, so that measuring it would show."""
    rng = np.random.default_rng(seed)

    def plant(behind):
        grown = grow_corn(rng, height_mm > 1400, rng.uniform(0, 7))
        wanted_mm = height_mm * rng.normal(1.1 if behind else 1, 0.05)
        scale = wanted_mm / -grown.mesh.quads[..., 1].min()
        return grown.moved(lambda mm: mm * scale + [0, 0, ROW_GAP_MM * behind])

    plants = [plant(index % 2) for index in range(18)]
    scene = photograph(rng, plants, sky(rng, (512, 512)), spacing_mm=spacing_mm / 2)
    tops_mm = [CAMERA_HEIGHT_MM - plant.mesh.quads[..., 1].min() for plant in scene.plants[::2]]
    return Frame("plot", scene.left, scene.right, scene.rig), float(np.median(tops_mm))
