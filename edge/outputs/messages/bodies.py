"""What the stand says. docs/topics.md describes each message."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from pydantic_core import to_json

from edge.core import traits
from edge.core.alerts import Alert
from edge.core.site import plot_fields
from edge.corn.history import Identity
from edge.corn.measuring.burst import MeasuredPlant
from edge.corn.pipeline import CornMeasurement
from edge.outputs.messages.plants import plant_record
from edge.pipeline.sink import Measurement
from edge.store.layout import Body
from edge.wheat.analysis import PlotSway
from edge.wheat.pipeline import SwayMeasurement
from edge.wheat.sway.ears import Ear

SCHEMA_VERSION = 1
MAX_BODY_BYTES = 240_000  # with its envelope, a message stays under 256 kB
TRAJECTORY_HZ = 15.0


@dataclass(frozen=True)
class Message:
    topic: str  # under cropstand/<stand>/
    time: datetime
    body: Body

    def content(self, stand: str, **envelope: Any) -> Body:
        time = self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return {
            "schema": schema_name(self.topic),
            "stand": stand,
            "time": time,
            **envelope,
            **self.body,
        }

    def encode(self, stand: str, **envelope: Any) -> bytes:
        return _json(self.content(stand, **envelope))


def schema_name(topic: str) -> str:
    return f"cropstand.{topic.replace('/', '.')}.v{SCHEMA_VERSION}"


def _json(content: Any) -> bytes:
    return to_json(content, inf_nan_mode="null", fallback=float)


def alert_message(time: datetime, alert: Alert) -> Message:
    return Message("alert", time, {"kind": alert.kind, "text": alert.text, **alert.subject})


def plant_body(measured: MeasuredPlant, identity: Identity, curves: bool) -> Body:
    record = plant_record(measured, curves)
    growth = traits.as_fields(traits.GROWTH, {"growth_mm_day": identity.growth_mm_day})
    record |= growth | {"missing": record["missing"] | growth["missing"]}
    record["leaves"] = [
        {"leaf": number, **leaf}
        for number, leaf in zip(identity.leaves, record["leaves"], strict=True)
    ]
    return {"plant": identity.plant, "frames": measured.frames, **record}


def _trajectory(ear: Ear, frames: slice) -> Body:
    known = ear.trajectory.is_known[frames]

    def points(path: np.ndarray) -> list[list[float] | None]:
        spots = path[frames].round(1).tolist()
        return [spot if ok else None for spot, ok in zip(spots, known, strict=True)]

    return {
        "ear": ear.trajectory.track.ear,
        **traits.as_fields(traits.EAR, ear.traits),
        "px": points(ear.trajectory.centres_px),
        "mm": None if ear.points_mm is None else points(ear.points_mm),
    }


def wheat_messages(time: datetime, sway: PlotSway) -> Iterator[Message]:
    """The ears' trajectories, in as many parts as the size limit needs, and then the canopy."""
    rate_hz = (len(sway.times_s) - 1) / sway.times_s[-1]
    frames = slice(None, None, max(round(rate_hz / TRAJECTORY_HZ), 1))
    shared = {**plot_fields(sway.plot), "times_s": sway.times_s[frames].round(3).tolist()}
    parts: list[list[Body]] = [[]]
    room = empty = MAX_BODY_BYTES - len(_json(shared))
    for ear in sway.ears:
        trajectory = _trajectory(ear, frames)
        size = len(_json(trajectory)) + 1
        if size > room and parts[-1]:
            parts.append([])
            room = empty
        parts[-1].append(trajectory)
        room -= size
    for part, ears in enumerate(parts, 1):
        yield Message(
            "wheat/trajectories", time, {"part": part, "parts": len(parts), **shared, "ears": ears}
        )
    yield Message("wheat/traits", time, _canopy_body(sway))


def _canopy_body(sway: PlotSway) -> Body:
    return plot_fields(sway.plot) | traits.as_fields(traits.CANOPY, sway.traits)


def _corn_plots(measurement: CornMeasurement) -> list[Body]:
    return [
        plot_fields(plot) | traits.as_fields(traits.CORN_PLOT, values)
        for plot, values in measurement.plots
    ]


def _result_messages(measurement: Measurement) -> Iterator[Message]:
    time = measurement.frame.captured
    if isinstance(measurement, CornMeasurement):
        for plant in measurement.plants:
            yield Message("corn/skeleton", time, plant_body(*plant, curves=True))
            yield Message("corn/traits", time, plant_body(*plant, curves=False))
        for body in _corn_plots(measurement):
            yield Message("corn/canopy", time, body)
    elif isinstance(measurement, SwayMeasurement):
        for sway in measurement.plots:
            yield from wheat_messages(time, sway)


def history_messages(measurement: Measurement, picture: str | None = None) -> Iterator[Message]:
    """`picture` is the name under which the measurement's frame is kept."""
    origin = {"picture": picture, **asdict(measurement.provenance)}
    for message in _result_messages(measurement):
        yield replace(message, body=message.body | origin)
    for alert in measurement.alerts:
        yield alert_message(measurement.frame.captured, alert)


def latest_message(measurement: Measurement) -> Message:
    time = measurement.frame.captured
    if isinstance(measurement, SwayMeasurement):
        return Message("latest/wheat", time, {"plots": list(map(_canopy_body, measurement.plots))})
    assert isinstance(measurement, CornMeasurement)
    plants = [plant_body(*plant, curves=False) for plant in measurement.plants]
    for plant in plants:
        del plant["leaves"]
    return Message("latest/corn", time, {"plants": plants, "plots": _corn_plots(measurement)})
