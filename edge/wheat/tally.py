"""The ears and canopy of a whole recording, gathered a window at a time in constant memory."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edge.core import traits
from edge.core.assignment import best_pairs, nearby_pairs
from edge.core.polylines import norms
from edge.core.site import Plot
from edge.core.traits import Missing, Value, Values
from edge.wheat.analysis import NO_WIND, PlotSway, canopy_traits
from edge.wheat.sway.ears import Ear
from edge.wheat.sway.wind import Stretch
from edge.wheat.tracking.tracks import NEIGHBOURS, Track

SUMMED = ("seen_s", "path_length_px")
STANDARD_ERRORS = ("frequency_error_hz", "damping_error")
PER_WINDOW = ["ears", "canopy_frequency_hz", "ears_per_m2", "wind_m_s"]
PER_WINDOW += [trait.name for trait in traits.CAMERA + traits.CANOPY_HEIGHT]
SAME_PLACE_SHARE = 0.7  # of an ear's size: how far another window's wind can shift its mean place


@dataclass
class CountedEar:
    """Its traits are the means of its windows', weighted by how long it was seen in each."""

    number: int
    plot: Plot | None
    track_id: int = 0
    place: np.ndarray = field(default_factory=lambda: np.zeros(4))
    _totals: dict[str, complex] = field(default_factory=lambda: defaultdict(complex))
    _weights: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _reasons: dict[str, Missing] = field(default_factory=dict)

    def add(self, ear: Ear) -> None:
        self.track_id, self.place = ear.trajectory.track.ear, _place(ear.trajectory.track)
        weight = len(ear.trajectory.track.frames)
        for name, value in ear.traits.items():
            if isinstance(value, Missing):
                self._reasons[name] = value
                continue
            self._weights[name] += weight
            if name == "direction_deg":  # doubled, since 0° and 180° are the same axis
                self._totals[name] += cmath.rect(weight, math.radians(2 * value))
            elif name in STANDARD_ERRORS:
                self._totals[name] += (weight * value) ** 2
            else:
                self._totals[name] += value if name in SUMMED else weight * value

    @property
    def traits(self) -> Values:
        values: dict[str, Value] = dict(self._reasons)
        for name, total in self._totals.items():
            if name == "direction_deg":
                values[name] = math.degrees(cmath.phase(total)) / 2 % 180
            elif name in STANDARD_ERRORS:
                values[name] = math.sqrt(total.real) / self._weights[name]
            else:
                values[name] = total.real / (1 if name in SUMMED else self._weights[name])
        return values


def _place(track: Track) -> np.ndarray:
    return np.concatenate([track.centre_px, track.log_sides])


@dataclass
class PlotTally:
    plot: Plot | None
    ears: list[CountedEar] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    windows: list[Values] = field(default_factory=list)

    def recognise(self, ears: list[Ear]) -> dict[int, CountedEar]:
        """Ears are rooted, so one that an earlier window counted stands where it stood."""
        if not ears or not self.ears:
            return {}
        tracks = [ear.trajectory.track for ear in ears]
        new, old = np.array(list(map(_place, tracks))), np.array([ear.place for ear in self.ears])
        rows, columns = nearby_pairs(new[:, :2], old[:, :2], NEIGHBOURS)
        change, sizes = new[rows] - old[columns], np.exp(old[columns, 2:].mean(1))
        misfits = (norms(change[:, :2]) / sizes) ** 2 + norms(change[:, 2:]) ** 2
        gains = 1 - misfits / SAME_PLACE_SHARE**2
        ids, old_ids = np.array([t.ear for t in tracks]), np.array([e.track_id for e in self.ears])
        gains = np.where(ids[rows] == old_ids[columns], gains.clip(0) + 1, gains)
        return {rows[pair]: self.ears[columns[pair]] for pair in best_pairs(rows, columns, gains)}


class Tally:
    def __init__(self, areas: list[Plot | None]) -> None:
        self.plots = [PlotTally(plot) for plot in areas]
        self.frames, self._start_s, self._end_s = 0, math.inf, 0.0

    @property
    def ears(self) -> list[CountedEar]:
        return sorted((ear for plot in self.plots for ear in plot.ears), key=lambda e: e.number)

    def add(self, plots: Sequence[PlotSway]) -> dict[int, Ear]:
        """Gives the window's ears by their numbers."""
        numbered, count, start_s = {}, len(self.ears), plots[0].start_s
        for tally, sway in zip(self.plots, plots, strict=True):
            known = tally.recognise(sway.ears)
            for index, ear in enumerate(sway.ears):
                if index not in known:
                    count += 1
                    known[index] = CountedEar(count, tally.plot)
                    tally.ears.append(known[index])
                known[index].add(ear)
                numbered[known[index].number] = ear
            tally.stretches += [replace(s, start_s=s.start_s + start_s) for s in sway.stretches]
            tally.windows.append({name: sway.traits[name] for name in PER_WINDOW})
        self.frames += len(plots[0].times_s)
        self._start_s = min(self._start_s, start_s)
        self._end_s = start_s + plots[0].times_s[-1]
        return dict(sorted(numbered.items()))

    def canopy(self, tally: PlotTally) -> Values:
        medians = {
            name: traits.quantile([window[name] for window in tally.windows], 0.5, NO_WIND)
            for name in PER_WINDOW
        }
        no_wind = medians["wind_m_s"] if isinstance(medians["wind_m_s"], Missing) else NO_WIND
        ears = [ear.traits for ear in tally.ears]
        timing = {"duration_s": self._end_s - self._start_s, "frames": self.frames}
        values = medians | canopy_traits(ears, tally.stretches, no_wind)
        if isinstance(unseen := medians["ears"], Missing):  # no window could see the plot
            values = dict.fromkeys(values, unseen)
        return values | timing
