"""How the best-seen ears of a window sway. What the tables withhold is not drawn either."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from edge.core.site import Plot, plot_fields
from edge.core.traits import number
from edge.outputs.report import marks
from edge.outputs.report.axes import value_axis
from edge.outputs.report.charts import Figure
from edge.outputs.report.colours import style_of
from edge.outputs.report.curves import Curve, CurveChart, curve_chart
from edge.outputs.report.overlays import JPEG_PX, Overlay
from edge.outputs.report.season_curves import plot_name
from edge.wheat.analysis import PlotSway
from edge.wheat.sway.ears import Ear
from edge.wheat.sway.spectra import BAND_HZ, along_main_axis, power_spectra
from edge.wheat.tracking.trajectories import Trajectory

PATHS_MARGIN, GROUND_GREY = 1.03, 60
SHOWN_EARS = 3
SHOWN_S = 10.0  # about a dozen swings, which a phone can still tell apart


def best_seen(ears: dict[int, Ear], having: str, count: int) -> list[tuple[int, Ear]]:
    """Of those for which this trait was measured."""
    measured = [item for item in ears.items() if number(item[1].traits[having]) is not None]
    return sorted(measured, key=lambda item: -len(item[1].trajectory.track.frames))[:count]


def spectrum_points(times_s: np.ndarray, ears: Sequence[Ear]) -> list:
    """Scaled to its peak, so that a light sway shows beside a strong one."""
    offsets = along_main_axis(np.array([ear.trajectory.measured_px for ear in ears]))[0]
    hertz, power = power_spectra(times_s, offsets)
    spectrum = np.c_[hertz, power.mean(0)][(hertz >= BAND_HZ[0]) & (hertz <= BAND_HZ[1])]
    return (spectrum / (1, spectrum[:, 1].max())).round(3).tolist()


_sway_axis = partial(value_axis, title="Sway (px)")
spectrum_chart = partial(
    curve_chart,
    x_axis=partial(value_axis, title="Frequency (Hz)"),
    y_axis=partial(value_axis, title="Power, as a share of its peak"),
)


def _against_wind(plots: Sequence[PlotSway]) -> CurveChart | None:
    dots = [
        Curve(
            plot_name(**plot_fields(sway.plot)),
            style_of(index),
            [[(stretch.wind_m_s, stretch.sway_px)] for stretch in sway.stretches],
        )
        for index, sway in enumerate(plots)
    ]
    return curve_chart(dots, partial(value_axis, title="Wind (m/s)"), _sway_axis)


def sway_charts(source: str, plots: Sequence[PlotSway], ears: dict[int, Ear]) -> Iterator[Figure]:
    motions, spectra, times_s = [], [], plots[0].times_s
    for index, (label, ear) in enumerate(best_seen(ears, "frequency_hz", SHOWN_EARS)):
        name, style = f"Ear {label}, {ear.traits['frequency_hz']:.2f} Hz", style_of(index)
        offsets = along_main_axis(ear.trajectory.measured_px[None])[0][0]
        points = np.c_[times_s, offsets][np.isfinite(offsets) & (times_s <= SHOWN_S)]
        motions.append(Curve(name, style, [points.tolist()]))
        spectra.append(Curve(name, style, [spectrum_points(times_s, [ear])]))
    if chart := curve_chart(motions, partial(value_axis, title="Time (s)"), _sway_axis):
        yield Figure(f"The best-seen ears of {source}, each along its main axis.", chart)
    if chart := spectrum_chart(spectra):
        yield Figure("Their spectra. Gusts may give the highest peak.", chart)
    if chart := _against_wind(plots):
        yield Figure("Sway against wind, with a dot for every few seconds.", chart)


def paths_overlay(
    ears: dict[int, Ear], uncounted: Sequence[Trajectory], plots: Sequence[Plot]
) -> Overlay | None:
    """For detections that came with no pictures: the ears' paths on a plain ground."""
    if not (swaying := dict(best_seen(ears, "amplitude_px", len(ears)))):
        return None
    paths = np.array([ear.trajectory.centres_px for ear in swaying.values()])
    others = np.reshape([ear.track.centre_px for ear in uncounted], (-1, 2))
    extent = np.maximum(PATHS_MARGIN * np.nanmax(np.vstack([*paths, others]), 0), 1)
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
    drawn += marks.of_uncounted(others * scale, [ear.track.size_px * scale for ear in uncounted])
    drawn += marks.of_trails(np.array(list(swaying)), paths * scale)
    return Overlay(np.full((height, width, 3), GROUND_GREY, np.uint8), drawn)
