"""The error of the canopy's height on rendered plots: `python -m tests.benchmarks.canopy`."""

import numpy as np

from edge.canopy.meter import CanopyMeter
from edge.canopy.plots import CORN
from edge.core.site import Mount, Plot, Site
from edge.core.traits import number
from tests.plots import sown_plot

SITE = Site(mount=Mount(pitch_deg=0), plots=[Plot(name="front", distance_mm=(2400, 3400))])


def main():
    for height_mm in (120, 250, 500, 900, 1500, 2000):
        errors_mm = []
        for seed, spacing_mm in enumerate((150, 200, 250, 380), 1):
            frame, true_mm = sown_plot(seed, height_mm, spacing_mm)
            (values,) = CanopyMeter(CORN, SITE, None).measure(frame).traits
            errors_mm.append((number(values["canopy_height_mm"]) or np.nan) - true_mm)
        print(f"{height_mm} mm: off by {np.round(errors_mm)} mm")


if __name__ == "__main__":
    main()
