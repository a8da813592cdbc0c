"""A window of tracked frames in; for each plot, its ears and its canopy's traits out."""

from dataclasses import dataclass

import numpy as np

from edge.capture.frame import NO_CALIBRATION
from edge.core import timing, traits
from edge.core.assignment import nearest
from edge.core.choices import TrackerName
from edge.core.site import Plot, Site
from edge.core.traits import Missing, Value, Values, derive
from edge.wheat.depth import millimetres
from edge.wheat.detecting.detections import MIN_EAR_SCORE
from edge.wheat.sway.camera import TRAVELLING, CameraMotion, find_camera_motion, track_steps
from edge.wheat.sway.ears import Ear, measure_ears
from edge.wheat.sway.flow import canopy_frequency, patch_steps
from edge.wheat.sway.wind import Stretch, Wind, lodging_index, stretches, wind_traits
from edge.wheat.tracking import tracks
from edge.wheat.tracking.trackers import TRACKERS
from edge.wheat.tracking.window import Window

SHARED_ERROR_SHARE = 0.5  # of one ear's error in damping, by simulation

NO_EARS = Missing("no ears were followed")
NO_PICTURES = Missing("there are no pictures")
NO_WIND = Missing("no wind readings")


@dataclass(frozen=True)
class PlotSway:
    plot: Plot | None
    start_s: float
    times_s: np.ndarray  # from the first frame
    frame_numbers: np.ndarray
    ears: list[Ear]
    traits: Values
    stretches: list[Stretch]
    uncounted: list[Ear]  # the window's ears that are in no plot


@timing.stage("sway analysis")
def analyse(
    window: Window,
    tracker: TrackerName,
    site: Site,
    wind: Wind | None = None,
    min_score: float | None = None,
) -> list[PlotSway]:
    frames, first, times_s = window.frames, window.first, window.times_s
    numbers = np.array([frame.number for frame in frames])
    fragments = tracks.group([frame.ids for frame in frames], [frame.ears for frame in frames])
    rig, up = first.rig if first else None, site.mount.up(first.up if first else None)
    stereo = rig or (first.no_depth if first else NO_CALIBRATION)
    size = np.array(first.size) if first else None
    if size is None:
        places, steps = track_steps(fragments, len(frames))
    else:
        fragments = [track.uncut(size) for track in fragments]
        places, steps = patch_steps(np.array([frame.flow for frame in frames]), size)
    camera = find_camera_motion(places, steps, size, rig.left.matrix[0, 0] if rig else np.inf)
    travelling = camera.unknown is TRAVELLING
    fragments = list(map(camera.removed_from, fragments))
    joined = TRACKERS[tracker].merge(fragments, len(frames), min_score or MIN_EAR_SCORE)
    view_hz = _flow_frequency(window, places, steps, camera, None)
    ears = [
        millimetres.with_millimetres(ear, times_s, stereo, up, site.mount.height_mm)
        for ear in measure_ears(joined, times_s, camera, size, view_hz)
    ]
    homes = [
        site.plot_of(ear.trajectory.track.centre_px, traits.number(ear.traits["distance_mm"]))
        for ear in ears
    ]
    uncounted = [ear for ear, home in zip(ears, homes, strict=True) if not site.counts(home)]

    results = []
    for plot in site.areas:
        plot_ears = [ear for ear, home in zip(ears, homes, strict=True) if home is plot]
        measured = stretches(wind, plot_ears, times_s) if wind and not travelling else []
        unjoined = NO_EARS if wind and len(wind.times_s) and not plot_ears else NO_WIND
        no_wind = TRAVELLING if travelling else unjoined
        values = canopy_traits([ear.traits for ear in plot_ears], measured, no_wind)
        values |= {"duration_s": float(times_s[-1]), "frames": len(times_s)}
        values |= camera.traits(times_s)
        values |= traits.all_missing(traits.CANOPY_HEIGHT, NO_PICTURES)  # the pipeline has them
        if travelling:
            values |= {"canopy_frequency_hz": TRAVELLING, "ears_per_m2": TRAVELLING}
        else:
            values["canopy_frequency_hz"] = (
                _flow_frequency(window, places, steps, camera, plot) if plot else view_hz
            )
            values["ears_per_m2"] = millimetres.ears_per_m2(plot_ears, plot, stereo, up)
        results.append(
            PlotSway(plot, window.start_s, times_s, numbers, plot_ears, values, measured, uncounted)
        )
    return results


def _mean_axis(directions: list[Value]) -> Value:
    degrees = [value for value in directions if not isinstance(value, Missing)]
    if not degrees:
        return traits.quantile(directions, 0.5, NO_EARS)
    # Doubled, since 0° and 180° are the same axis.
    return float(np.angle(np.exp(2j * np.radians(degrees)).sum(), deg=True) / 2 % 180)


def _damping_error(errors: list[Value]) -> Value:
    """Of the median. Ears feel the same gusts, so part of their error does not average out."""
    count = sum(not isinstance(error, Missing) for error in errors)
    return derive(
        lambda error: error * min(np.sqrt(SHARED_ERROR_SHARE**2 + np.pi / 2 / count), 1),
        traits.quantile(errors, 0.5, NO_EARS),
    )


def canopy_traits(ears: list[Values], wind: list[Stretch], no_wind: Missing) -> dict[str, Value]:
    """Those that follow from the ears' own traits."""

    def column(name: str) -> list[Value]:
        return [ear[name] for ear in ears]

    values = {
        "ears": len(ears),
        "ears_with_frequency": sum(
            not isinstance(value, Missing) for value in column("frequency_hz")
        ),
        **{
            f"{prefix}_{name}": traits.quantile(column(name), share, NO_EARS)
            for name in traits.SPREAD_OVER_EARS
            for prefix, (share, _) in traits.QUANTILES.items()
        },
        "damping_error": _damping_error(column("damping_error")),
        "direction_deg": _mean_axis(column("direction_deg")),
        **wind_traits(wind, no_wind),
    }
    sway = values["median_amplitude_mm"], values["median_amplitude_px"], values["sway_per_wind_px"]
    softness = derive(lambda mm, px, per_wind: per_wind * mm / max(px, 1e-6), *sway)
    stem = values["median_frequency_hz"], values["median_height_mm"]
    index = derive(lodging_index, softness, *stem)
    return values | {"sway_per_wind_mm": softness, "lodging_index": index}


def _flow_frequency(
    window: Window, places: np.ndarray, steps: np.ndarray, camera: CameraMotion, plot: Plot | None
) -> Value:
    if window.first is None:
        return NO_PICTURES
    distances_mm = np.full(len(places), np.nan)
    if plot and (surface := window.frames[0].surface):
        distances_mm = surface[1][nearest(places, surface[0], 1)[:, 0], 2]
    inside = list(map(plot.holds, places, distances_mm)) if plot else [True] * len(places)
    return canopy_frequency(
        window.times_s, steps[:, inside], camera.paths_px(places[inside]), min(window.first.size)
    )
