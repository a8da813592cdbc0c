"""Plants over the season: ids that last, growth, and alerts. All of it is stored between runs."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from edge.core import clock, polylines, traits
from edge.core.alerts import CONFIRMATIONS, Alert, newly_true
from edge.core.assignment import cheapest_pairs
from edge.core.clock import DAY_S
from edge.core.growth import (
    GROWTH_SPAN_S,
    LONGEST_STEP_S,
    NO_SEASON,
    READING_EVERY_S,
    growth_mm_day,
)
from edge.core.site import plot_fields
from edge.core.traits import Missing, Value, Values
from edge.corn.plants import Plant

MEMORY_S = 7 * DAY_S  # the longest that any alert compares over
FORGET_PLANT_S, FORGET_LEAF_S = 30 * DAY_S, 10 * DAY_S  # neighbours can hide them this long
UNCHANGED_HEIGHT_SHARE = 0.2  # more than a height's error, and less than a month's growth
# Across, down and away: weeds hide the foot, and depth is the least sure.
ROOT_TOLERANCE_MM = np.array([90.0, 200.0, 250.0])
# Successive leaves stand about 140 mm and 150° apart.
COLLAR_TOLERANCE_MM, COLLAR_RISE_MM_DAY, AZIMUTH_TOLERANCE_DEG = 90.0, 60.0, 75.0
LODGED_TILT_DEG, LODGED_HEIGHT_SHARE = 30.0, 0.65  # beyond what wind does
LOST_LEAVES = 3  # a count can be off by two
STALL_SPAN_S, STALL_MM_DAY = 5 * DAY_S, 3.0  # a tenth of usual growth
FULL_GROWN_MM = 1300.0  # a taller plant may have tasselled, and then it rightly stops


class Reading(BaseModel):
    time: float  # Unix seconds
    height_mm: float | None
    leaf_count: float | None
    axis: tuple[float, float, float]
    has_ear: bool


class KnownLeaf(BaseModel):
    leaf: int
    time: float
    collar_height_mm: float
    azimuth_deg: float

    def misfit(self, later: "KnownLeaf") -> float:
        """Below 1 if it can be the same leaf. Collars rise as the stem grows, and never sink."""
        rise = later.collar_height_mm - self.collar_height_mm
        days = (later.time - self.time) / DAY_S
        allowed = COLLAR_TOLERANCE_MM + COLLAR_RISE_MM_DAY * max(days, 0) * (rise > 0)
        turn = math.remainder(later.azimuth_deg - self.azimuth_deg, 360)
        return (rise / allowed) ** 2 + (turn / AZIMUTH_TOLERANCE_DEG) ** 2


@dataclass(frozen=True)
class Identity:
    plant: int | None  # None when the plant has no place in millimetres
    leaves: list[int | None]
    growth_mm_day: Value
    alerts: list[Alert]


UNKNOWN_PLANT = Identity(None, [], NO_SEASON, [])


def _median(values: list[float | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else np.nan


class KnownPlant(BaseModel):
    plant: int
    root_mm: tuple[float, float, float]
    time: float  # when it was last seen
    unseen_s: float = 0.0  # for how long the stand has measured without seeing it
    latest: list[Reading] = []
    readings: list[Reading] = []  # thinned, and older than `latest`
    leaves: list[KnownLeaf] = []
    next_leaf: int = 1
    raised: list[str] = []

    def gain_mm(self, plant: Plant) -> float:
        """In height since it was last seen; NaN when that is not known."""
        return _median([traits.number(plant.traits["height_mm"])]) - self.height_mm

    @property
    def height_mm(self) -> float:
        return _median([reading.height_mm for reading in self.latest])

    def bridge_gap(self, time: float, plant: Plant) -> None:
        """When the clock cannot say how long its leaves were unseen, its growth does."""
        gap_s = time - self.time
        if not 0 <= gap_s <= LONGEST_STEP_S:
            grown_s = np.nan_to_num(self.gain_mm(plant)) / COLLAR_RISE_MM_DAY * DAY_S
            for leaf in self.leaves:
                leaf.time += gap_s - max(min(float(grown_s), gap_s), 0)

    def add(self, reading: Reading) -> None:
        # Readings from the future were taken while the clock was wrong.
        self.readings = [r for r in self.readings if r.time <= reading.time]
        self.latest = [*(r for r in self.latest if r.time <= reading.time), reading]
        if len(self.latest) > CONFIRMATIONS:
            older = self.latest.pop(0)
            self.readings = [r for r in self.readings if older.time - r.time < MEMORY_S]
            if not self.readings or older.time - self.readings[-1].time >= READING_EVERY_S:
                self.readings.append(older)

    def identify_leaves(self, time: float, leaves: tuple[Values, ...]) -> list[int | None]:
        self.leaves = [leaf for leaf in self.leaves if time - leaf.time < FORGET_LEAF_S]
        seen = {
            rank: KnownLeaf(leaf=0, time=time, collar_height_mm=height, azimuth_deg=azimuth)
            for rank, leaf in enumerate(leaves)
            if not isinstance(height := leaf["collar_height_mm"], Missing)
            and not isinstance(azimuth := leaf["azimuth_deg"], Missing)
        }
        costs = [[known.misfit(leaf) for known in self.leaves] for leaf in seen.values()]
        same = cheapest_pairs(np.reshape(costs, (len(seen), len(self.leaves))), 1)
        for row, new in enumerate(seen.values()):
            if row in same:
                new.leaf, self.leaves[same[row]] = self.leaves[same[row]].leaf, new
            else:
                new.leaf, self.next_leaf = self.next_leaf, self.next_leaf + 1
                self.leaves.append(new)
        return [seen[rank].leaf if rank in seen else None for rank in range(len(leaves))]

    def heights(self, span_s: float) -> list[tuple[float, float]]:
        since = self.latest[-1].time - span_s
        readings = self.readings + self.latest
        return [(r.time, r.height_mm) for r in readings if r.height_mm and r.time >= since]

    def troubles(self) -> dict[str, tuple[bool | None, str]]:
        """For each kind of alert: whether it holds (None: it is unclear), and what to say."""
        if len(self.readings) < CONFIRMATIONS:
            return {}

        def agreed(signs: list[bool]) -> bool | None:
            return signs[0] if len(set(signs)) == 1 else None

        recent = [r for r in self.readings if self.readings[-1].time - r.time < 2 * DAY_S]
        axis = polylines.unit(np.median([r.axis for r in self.readings], axis=0))
        height = _median([r.height_mm for r in recent])
        count = _median([r.leaf_count for r in recent])
        upright, lowest_mm = np.cos(np.radians(LODGED_TILT_DEG)), LODGED_HEIGHT_SHARE * height
        lodged = [
            bool(axis @ r.axis < upright or (r.height_mm or np.inf) < lowest_mm)
            for r in self.latest
        ]
        stripped = [(r.leaf_count or np.inf) <= count - LOST_LEAVES for r in self.latest]
        growth = traits.number(growth_mm_day(self.heights(STALL_SPAN_S), STALL_SPAN_S - DAY_S))
        growing_age = height < FULL_GROWN_MM and not any(lodged + [r.has_ear for r in self.latest])
        stalled = None
        if growth is not None and not STALL_MM_DAY <= growth < 2 * STALL_MM_DAY:
            stalled = growing_age and abs(growth) < STALL_MM_DAY
        lost = f"has lost {LOST_LEAVES} or more of its {count:.0f} leaves"
        slow = f"has grown less than {STALL_MM_DAY:.0f} mm a day for five days"
        return {
            "lodging": (agreed(lodged), "has tilted or broken"),
            "leaf_loss": (agreed(stripped), lost),
            "stalled_growth": (stalled, slow),
        }


class PlantHistory(BaseModel):
    plants: list[KnownPlant] = []
    next_plant: int = 1
    time: float = 0.0  # of the last measurement at which the clock was set

    @property
    def roots_mm(self) -> np.ndarray:
        """Of the plants that have been seen often enough to be sure of."""
        sure = [known.root_mm for known in self.plants if len(known.latest) >= CONFIRMATIONS]
        return np.array(sure).reshape(-1, 3)

    def observe(self, time: float, plants: list[Plant]) -> list[Identity]:
        """With an unset clock, plants keep their ids but their past is left as it was."""
        if clock.is_set(time):
            for known in self.plants:
                known.unseen_s += min(max(time - self.time, 0), LONGEST_STEP_S)
            self.plants = [known for known in self.plants if known.unseen_s < FORGET_PLANT_S]
            self.time = time
        every = enumerate(plant.skeleton.stem_mm for plant in plants)
        stems = {index: stem for index, stem in every if not isinstance(stem, Missing)}
        roots = np.array([stem[0] for stem in stems.values()]).reshape(-1, 1, 3)
        same, placed = self._match(roots), [plants[index] for index in stems]
        if self._is_new_crop([(self.plants[same[row]], placed[row]) for row in same]):
            self.plants = [known for known in self.plants if not self._is_long_unseen(known)]
            same = self._match(roots)

        unplaced = Missing("the plant has no position")
        identities = [Identity(None, [None] * len(p.leaf_traits), unplaced, []) for p in plants]
        for row, (index, stem) in enumerate(stems.items()):
            if row not in same:
                same[row] = len(self.plants)
                self.plants.append(
                    KnownPlant(plant=self.next_plant, time=self.time, root_mm=stem[0].tolist())
                )
                self.next_plant += 1
            identities[index] = _update(
                self.plants[same[row]], self.time, plants[index], stem, clock.is_set(time)
            )
        return identities

    def _match(self, roots: np.ndarray) -> dict[int, int]:
        known_roots = np.array([known.root_mm for known in self.plants]).reshape(-1, 3)
        return cheapest_pairs((((roots - known_roots) / ROOT_TOLERANCE_MM) ** 2).sum(-1), 1)

    def _is_long_unseen(self, known: KnownPlant) -> bool:
        return self.time - known.time >= FORGET_PLANT_S

    def _is_new_crop(self, pairs: list[tuple[KnownPlant, Plant]]) -> bool:
        """After a month by the clock, plants that are as tall as before show that it jumped."""
        changed = [
            abs(known.gain_mm(plant)) > UNCHANGED_HEIGHT_SHARE * known.height_mm
            for known, plant in pairs
            if self._is_long_unseen(known)
        ]
        return sum(changed) > len(changed) / 2


def _update(
    known: KnownPlant, time: float, plant: Plant, stem: np.ndarray, clock_is_set: bool
) -> Identity:
    x, y, z = (0.9 * np.array(known.root_mm) + 0.1 * stem[0]).tolist()
    known.bridge_gap(time, plant)
    known.root_mm, known.time, known.unseen_s = (x, y, z), time, 0.0
    leaves = known.identify_leaves(time, plant.leaf_traits)
    if not clock_is_set:
        return Identity(known.plant, leaves, Missing("the clock is not set"), [])
    known.add(
        Reading(
            time=time,
            height_mm=traits.number(plant.traits["height_mm"]),
            leaf_count=traits.number(plant.traits["leaf_count"]),
            axis=polylines.unit(stem[-1] - stem[0]).tolist(),
            has_ear=not isinstance(plant.traits["ear_height_mm"], Missing),
        )
    )
    alerts = [
        Alert(
            kind, f"Plant {known.plant} {text}", {**plot_fields(plant.plot), "plant": known.plant}
        )
        for kind, (holds, text) in known.troubles().items()
        if newly_true(known.raised, kind, holds)
    ]
    return Identity(known.plant, leaves, growth_mm_day(known.heights(GROWTH_SPAN_S)), alerts)
