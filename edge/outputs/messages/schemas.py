"""The type of each JSON message. They give the JSON Schemas and the topic reference."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from edge.core import traits
from edge.core.traits import Trait
from edge.outputs.messages.bodies import schema_name

Pixel = tuple[float, float]
Millimetres = tuple[float, float, float]


def _about(text: str) -> Any:
    return Field(description=text)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Envelope(_Part):
    kind_of_message: Annotated[
        str, Field(alias="schema", description="The message's type and version")
    ]
    stand: Annotated[str, _about("The stand's name")]
    time: Annotated[datetime, _about("Of capture, in UTC; for a window, of its first frame")]


class History(Envelope):
    sequence: Annotated[int, _about("Rises by one across all history topics, and across restarts")]
    boot_id: Annotated[str, _about("Changes when the computer restarts")]
    clock_synchronised: Annotated[bool, _about("When false, `time` may be wrong")]


class Result(History):
    """Under `corn/` and `wheat/`. Messages from an earlier version lack these fields."""

    picture: Annotated[
        str | None, _about("Its [kept picture](season.md#kept-pictures), unless since thinned out")
    ] = None
    version: Annotated[str | None, _about("Of cropstand")] = None
    weights: Annotated[
        str | None, _about("Each network, with the start of the SHA-256 of its `.onnx` file")
    ] = None
    calibration: Annotated[
        str | None, _about("Changes whenever the calibration's numbers do; null without one")
    ] = None
    measured_in: Annotated[
        Literal["3d", "picture_plane"] | None, _about("With stereo, or from one picture alone")
    ] = None


class _Measured(_Part):
    missing: Annotated[dict[str, str], _about("The reason for each trait that is null")]


class _InPlot(_Measured):
    plot: Annotated[str | None, _about("Null when no plots are configured")]
    genotype: Annotated[str | None, _about("From the plot's configuration")]


class _Uncertain(_Measured):
    uncertainty: Annotated[
        dict[str, float], _about("For each trait, half the width of its 90% interval")
    ]


def _fields_of(table: tuple[Trait, ...]) -> Any:
    fields: dict[str, Any] = {
        trait.name: (float | None, _about(trait.definition)) for trait in table
    }
    return create_model("Traits", __base__=_Part, **fields)


_LeafTraits: Any = _fields_of(traits.LEAF)
_PlantTraits: Any = _fields_of(traits.PLANT + traits.GROWTH)
_CornPlotTraits: Any = _fields_of(traits.CORN_PLOT)
_EarTraits: Any = _fields_of(traits.EAR)
_CanopyTraits: Any = _fields_of(traits.CANOPY)


class Curve(_Part):
    px: Annotated[list[Pixel], _about("In the left picture as it was captured")]
    mm: Annotated[
        list[Millimetres] | None, _about("In the left camera's frame: x right, y down, z forward")
    ]


class Leaf(_LeafTraits, _Uncertain):
    leaf: Annotated[int | None, _about("Lasts across days and restarts")]
    rank: Annotated[int, _about("From 1, the lowest leaf now seen")]


class Plant(_PlantTraits, _InPlot, _Uncertain):
    plant: Annotated[int | None, _about("Lasts across days and restarts; null without depth")]
    frames: Annotated[int, _about("How many frames were fused")]


class Ear(_EarTraits, _Measured):
    ear: Annotated[int, _about("Unique within the window")]
    px: Annotated[
        list[Pixel | None],
        _about("A point for each of `times_s`, without the camera's motion; null when long hidden"),
    ]
    mm: Annotated[list[Millimetres | None] | None, _about("The same, with a calibrated camera")]


class CornPlot(_CornPlotTraits, _InPlot):
    pass


class Canopy(_CanopyTraits, _InPlot):
    pass


class LeafCurve(Leaf, Curve):
    pass


class CornTraits(Plant, Result):
    """One plant's traits, at each measurement."""

    leaves: Annotated[list[Leaf], _about("From the lowest up")]


class CornSkeleton(Plant, Result):
    """The same, with its curves."""

    stem: Annotated[Curve, _about("From root to top")]
    ear_px: Annotated[Pixel | None, _about("Where the uppermost ear joins")]
    leaves: Annotated[list[LeafCurve], _about("From the lowest up, each from collar to tip")]


class CornCanopy(CornPlot, Result):
    """One plot's canopy and its plants' medians, at each measurement."""


class WheatTraits(Canopy, Result):
    """One plot's canopy, for each window."""


class WheatTrajectories(Result):
    """One plot's ears, for each window, in as many parts as the size limit needs."""

    plot: Annotated[str | None, _about("Null when no plots are configured")]
    genotype: Annotated[str | None, _about("From the plot's configuration")]
    part: Annotated[int, _about("From 1")]
    parts: Annotated[int, _about("How many this plot and window have")]
    times_s: Annotated[list[float], _about("From `time`, at about 15 a second")]
    ears: Annotated[list[Ear], _about("Each ear's path and traits")]


class LatestAlert(Envelope):
    """The newest alert."""

    kind: Annotated[
        Literal[
            "lodging",
            "leaf_loss",
            "stalled_growth",
            "stand_moved",
            "calibration_drift",
            "camera_lost",
            "messages_dropped",
            "store_damaged",
            "name_clash",
        ],
        _about("What happened"),
    ]
    text: Annotated[str, _about("For people")]
    plot: Annotated[str | None, _about("When it concerns one")] = None
    genotype: Annotated[str | None, _about("Of that plot")] = None
    plant: Annotated[int | None, _about("When it concerns one")] = None


class Alert(LatestAlert, History):
    """Something that a person should look at. It is raised once, until it has cleared."""


class LatestCorn(Envelope):
    """The newest measurement."""

    plants: Annotated[list[Plant], _about("Without their leaves")]
    plots: Annotated[list[CornPlot], _about("In the configuration's order")]


class LatestWheat(Envelope):
    """The newest window."""

    plots: Annotated[list[Canopy], _about("In the configuration's order")]


class Health(Envelope):
    """Every `mqtt.health_every_s`, and when the camera's state changes."""

    backend: Annotated[str | None, _about("What runs the networks")]
    fault: Annotated[str | None, _about("Why the daemon stopped")]
    camera: Annotated[
        Literal["starting", "ok", "resting", "lost", "dark", "fogged", "frozen", "magenta", "torn"],
        _about("Its state"),
    ]
    camera_fault: Annotated[str | None, _about("Why it is lost")]
    frames: Annotated[int, _about("Taken for measurement since the start")]
    frames_per_s: Annotated[float, _about("Since the last report")]
    frame_age_s: Annotated[float | None, _about("Since the newest frame")]
    dropped_frames: Annotated[int, _about("Replaced by newer ones before they were read")]
    rejected_frames: Annotated[int, _about("Dark, fogged, frozen, magenta or torn")]
    measurements: Annotated[int, _about("Since the start")]
    row_offset_px: Annotated[
        float | None, _about("How far the calibration leaves the eyes out of line")
    ]
    uptime_s: Annotated[int, _about("Of the daemon")]
    broker_fault: Annotated[str | None, _about("Why messages are not being delivered")]
    store_fault: Annotated[str | None, _about("Why messages are not being stored")]
    backlog: Annotated[int, _about("Messages that the broker has not taken")]
    dropped_messages: Annotated[int, _about("Dropped unsent, for lack of space")]
    disk_free_mb: Annotated[int, _about("Where the store is")]
    memory_mb: Annotated[int, _about("Resident in the daemon")]
    temperature_c: Annotated[float | None, _about("Of the hottest thermal zone")]
    clock_synchronised: Annotated[bool, _about("As the kernel reports it")]


TOPICS: dict[str, type[Envelope]] = {
    "corn/traits": CornTraits,
    "corn/skeleton": CornSkeleton,
    "corn/canopy": CornCanopy,
    "wheat/traits": WheatTraits,
    "wheat/trajectories": WheatTrajectories,
    "alert": Alert,
    "health": Health,
    "latest/corn": LatestCorn,
    "latest/wheat": LatestWheat,
    "latest/alert": LatestAlert,
}


def json_schema(topic: str) -> dict[str, Any]:
    schema = TOPICS[topic].model_json_schema()
    schema["properties"]["schema"]["const"] = schema_name(topic)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
