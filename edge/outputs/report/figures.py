"""Plots, as BGR pictures."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from edge.core.traits import Missing, number
from edge.outputs.report.sway_charts import best_seen
from edge.wheat.analysis import PlotSway
from edge.wheat.sway.ears import Ear
from edge.wheat.sway.spectra import BAND_HZ, along_main_axis, power_spectra

SHOWN_EARS = 5


def as_picture(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 2::-1].copy()


def sway_figure(plots: Sequence[PlotSway], numbered: dict[int, Ear]) -> np.ndarray:
    """Paths, the best-seen ears' motion and spectra, and frequencies or wind."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    swaying, times_s = best_seen(numbered, "amplitude_px", len(numbered)), plots[0].times_s
    if not (ears := [ear for _, ear in swaying]):
        withheld = plots[0].traits["median_amplitude_px"]
        reason = withheld.reason if isinstance(withheld, Missing) else "no ears were followed"
        figure.text(0.5, 0.5, f"No sway was measured: {reason}", ha="center", size="x-large")
        return as_picture(figure)
    paths, motion, spectra, last = figure.subplots(2, 2).ravel()
    for ear in ears:
        paths.plot(*ear.trajectory.centres_px[ear.trajectory.is_known].T, linewidth=0.5)
    paths.set(title="Paths", xlabel="x (px)", ylabel="y (px)", aspect="equal")
    paths.invert_yaxis()

    for label, ear in swaying[:SHOWN_EARS]:
        offsets = along_main_axis(ear.trajectory.measured_px[None])[0]
        (line,) = motion.plot(times_s, offsets[0], linewidth=0.8, label=f"ear {label}")
        frequencies, (power,) = power_spectra(times_s, offsets)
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
    return as_picture(figure)


def agreement_figure(values: dict[str, np.ndarray]) -> np.ndarray:
    """For each trait, (pairs, 2) of manual and measured values."""
    columns = min(len(values), 3)
    rows = math.ceil(len(values) / columns)
    figure = Figure(figsize=(4 * columns, 4 * rows), layout="constrained")
    for index, (trait, pairs) in enumerate(values.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.plot(*[[pairs.min(), pairs.max()]] * 2, color="grey", linewidth=1)
        axes.scatter(pairs[:, 0], pairs[:, 1], s=18)
        axes.set(title=trait, xlabel="by hand", ylabel="cropstand")
    return as_picture(figure)
