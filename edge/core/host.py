"""The computer that the stand runs on: its clock, heat and memory, and systemd."""

import ctypes
import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

THERMAL = Path("/sys/class/thermal")
TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
OFFLINE_ZONE_C = -100.0  # a powered-down zone reads -256


def clock_is_synchronised() -> bool:
    # A zeroed struct timex changes nothing, and only asks for the state.
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(256)) not in (TIME_ERROR, -1)


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def hottest_c(thermal: Path = THERMAL) -> float | None:
    readings = []
    for zone in thermal.glob("thermal_zone*/temp"):
        # A Jetson's zones can fail, or give nothing, which a buffered read makes a TypeError.
        with suppress(OSError, ValueError, TypeError):
            readings.append(int(zone.read_bytes()) / 1000)
    return max((reading for reading in readings if reading > OFFLINE_ZONE_C), default=None)


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def notify_systemd(state: str) -> None:
    """sd_notify(3). It does nothing outside a Type=notify unit."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
