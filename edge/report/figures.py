"""Plots of sway."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from edge.traits import number
from edge.wheat.analysis import PlotSway
from edge.wheat.spectra import BAND_HZ, along_main_axis, power_spectra, resample_evenly

SHOWN_EARS = 5


def sway_figure(plots: list[PlotSway]) -> np.ndarray:
    """Paths, the best-seen ears' motion and spectra, and frequencies or wind, as BGR."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    canvas = FigureCanvasAgg(figure)
    paths, motion, spectra, last = figure.subplots(2, 2).ravel()
    ears, times_s = [ear for plot in plots for ear in plot.ears], plots[0].times_s
    for ear in ears:
        paths.plot(*ear.trajectory.centres_px[ear.trajectory.is_known].T, linewidth=0.5)
    paths.set(title="Paths", xlabel="x (px)", ylabel="y (px)", aspect="equal")
    paths.invert_yaxis()

    for ear in sorted(ears, key=lambda ear: -len(ear.trajectory.track.frames))[:SHOWN_EARS]:
        offsets = along_main_axis(ear.trajectory.measured_px[None])[0]
        (line,) = motion.plot(
            times_s, offsets[0], linewidth=0.8, label=f"ear {ear.trajectory.track.ear}"
        )
        frequencies, (power,) = power_spectra(*resample_evenly(times_s, offsets))
        spectra.semilogy(frequencies, power + 1e-6, linewidth=0.8)
        if frequency := number(ear.traits["frequency_hz"]):
            spectra.axvline(frequency, color=line.get_color(), linestyle=":")
        motion.legend(loc="upper right")
    motion.set(title="Sway along its main axis", xlabel="time (s)", ylabel="px")
    spectra.set(
        title="Spectra, with natural frequencies dotted",
        xlabel="Hz",
        ylabel="px²",
        xlim=(0, BAND_HZ[1]),
    )

    if winds := [
        (stretch.wind_m_s, stretch.sway_px) for plot in plots for stretch in plot.stretches
    ]:
        last.scatter(*zip(*winds, strict=True))
        last.set(title="Sway against wind", xlabel="wind (m/s)", ylabel="px")
    else:
        last.hist([value for ear in ears if (value := number(ear.traits["frequency_hz"]))], bins=20)
        last.set(title="Natural frequencies", xlabel="Hz", ylabel="ears")
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 2::-1].copy()
