"""Everything that is wrong with the stand, all at once and in plain words."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from edge.capture.quality import DARK
from edge.outputs.page.aiming import FOR_FAULT
from edge.outputs.report.words import counted, listed, sentence
from edge.store.archive import Body

LOW_DISK_MB = 500
HOT_C = 90.0  # an Orin slows itself down a little above this


Level = Literal["fault", "warning"]


class Notice(NamedTuple):
    level: Level
    title: str
    text: str = ""


def _plain(cause: str) -> str:
    return re.sub(r"\[Errno -?\d+\] ", "", cause)


def _broker(health: Body) -> Notice:
    waiting = counted(health["backlog"], "message")
    kept = f" Measurements are kept on the stand, and sent once it is back ({waiting} waiting)."
    cause = f"{_plain(health['broker_fault']).rstrip('.')}."
    # With an error number, the connection itself failed. Otherwise the broker is the cause.
    is_unreachable = re.search(r"Errno|timed out|connection was lost", health["broker_fault"])
    title = "The broker is unreachable" if is_unreachable else "Messages are not being delivered"
    return Notice("fault", title, cause + ("" if health["store_fault"] else kept))


def of_health(health: Body) -> Iterator[Notice]:
    if health["fault"]:
        yield Notice("fault", "The daemon has stopped", sentence(_plain(health["fault"])))
    if health["camera"] == "lost":
        cause = _plain(health["camera_fault"] or "it gives no pictures")
        yield Notice("fault", "The camera is lost", f"{sentence(cause)} The stand keeps trying.")
    if health["store_fault"]:
        yield Notice("fault", "Measurements are not being stored", sentence(health["store_fault"]))
    if health["broker_fault"]:
        yield _broker(health)
    if dropped := health["dropped_messages"]:
        text = f"{counted(dropped, 'message')} had to go unsent, for lack of space."
        yield Notice("warning", "Messages were dropped", text)
    if health["disk_free_mb"] < LOW_DISK_MB:
        yield Notice("warning", "The disk is nearly full", f"{health['disk_free_mb']} MB are left.")
    if (health["temperature_c"] or 0) >= HOT_C:
        yield Notice("warning", "The computer is hot", f"It is at {health['temperature_c']} °C.")
    if not health["clock_synchronised"]:
        yield Notice("warning", "The clock is not synchronised", "Times may be wrong.")


def of_picture(fault: str | None) -> Iterator[Notice]:
    if fault in FOR_FAULT:
        level: Level = "warning" if fault == DARK else "fault"  # night comes every day
        yield Notice(level, f"The picture is {fault}", "Nothing is measured until it clears.")


def of_empty_plots(names: list[str], things: str, has_plots: bool) -> Iterator[Notice]:
    if names and has_plots:
        text = f"The last measurement counted no {things} in {listed(names)}."
        title = "A plot is empty" if len(names) == 1 else f"{len(names)} plots are empty"
        yield Notice("warning", title, f"{text} Check the polygons and distances.")
    elif names:
        yield Notice("warning", f"No {things} were found", "Check the camera's aim.")
