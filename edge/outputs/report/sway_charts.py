"""How the best-seen ears of a window sway. What the tables withhold is not drawn either."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from edge.core.site import Plot
from edge.core.traits import number
from edge.outputs.report import marks
from edge.outputs.report.axes import value_axis
from edge.outputs.report.charts import Figure
from edge.outputs.report.colours import style_of
from edge.outputs.report.curves import Curve, curve_chart
from edge.outputs.report.overlays import JPEG_PX, Overlay
from edge.wheat.sway.ears import Ear
from edge.wheat.sway.spectra import BAND_HZ, along_main_axis, mean_spectrum

PATHS_MARGIN, GROUND_GREY = 1.03, 60
SHOWN_EARS = 3
SHOWN_S = 10.0  # about a dozen swings, which a phone can still tell apart


def best_seen(ears: dict[int, Ear], having: str, count: int) -> list[tuple[int, Ear]]:
    """Of those for which this trait was measured."""
    measured = [item for item in ears.items() if number(item[1].traits[having]) is not None]
    return sorted(measured, key=lambda item: -len(item[1].trajectory.track.frames))[:count]


def spectrum_points(times_s: np.ndarray, ears: Sequence[Ear]) -> list:
    """Scaled to its peak, so that a light sway shows beside a strong one."""
    spectrum = mean_spectrum(times_s, np.array([ear.trajectory.measured_px for ear in ears]))
    spectrum = spectrum[spectrum[:, 0] >= BAND_HZ[0]]
    return (spectrum / (1, spectrum[:, 1].max())).round(3).tolist()


spectrum_chart = partial(
    curve_chart,
    x_axis=partial(value_axis, title="Frequency (Hz)"),
    y_axis=partial(value_axis, title="Power, as a share of its peak"),
)


def sway_charts(source: str, times_s: np.ndarray, ears: dict[int, Ear]) -> Iterator[Figure]:
    motions, spectra = [], []
    for index, (label, ear) in enumerate(best_seen(ears, "frequency_hz", SHOWN_EARS)):
        name, style = f"Ear {label}, {ear.traits['frequency_hz']:.2f} Hz", style_of(index)
        offsets = along_main_axis(ear.trajectory.measured_px[None])[0][0]
        points = np.c_[times_s, offsets][np.isfinite(offsets) & (times_s <= SHOWN_S)]
        motions.append(Curve(name, style, [points.tolist()]))
        spectra.append(Curve(name, style, [spectrum_points(times_s, [ear])]))
    axes = partial(value_axis, title="Time (s)"), partial(value_axis, title="Sway (px)")
    if chart := curve_chart(motions, *axes):
        yield Figure(f"The best-seen ears of {source}, each along its main axis.", chart)
    if chart := spectrum_chart(spectra):
        yield Figure("Their spectra.", chart)


def paths_overlay(ears: dict[int, Ear], plots: Sequence[Plot]) -> Overlay | None:
    """For detections that came with no pictures: the ears' paths on a plain ground."""
    if not (swaying := dict(best_seen(ears, "amplitude_px", len(ears)))):
        return None
    paths = np.array([ear.trajectory.centres_px for ear in swaying.values()])
    extent = np.maximum(PATHS_MARGIN * np.nanmax(paths, (0, 1)), 1)
    # The coordinates may be of any size, so they are drawn at one that is fixed.
    scale = JPEG_PX / extent.max()
    width, height = np.ceil(extent * scale).astype(int).tolist()
    scaled = [
        plot.model_copy(
            update={"polygon": plot.polygon and (np.array(plot.polygon) * scale).tolist()}
        )
        for plot in plots
    ]
    drawn = marks.of_plots(scaled, (width, height))
    drawn += marks.of_trails(np.array(list(swaying)), paths * scale)
    return Overlay(np.full((height, width, 3), GROUND_GREY, np.uint8), drawn)
