"""`cropstand resend`."""

import logging
import math
import re
from datetime import date
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from edge.cli.stand_config import read_with_password
from edge.core.clock import day_range
from edge.core.errors import UserError
from edge.outputs.mqtt.errands import deliver
from edge.store.archive import open_archive
from edge.store.selection import Selection

log = logging.getLogger(__name__)


def _end_of_range(option: str, text: str | None) -> tuple[date | None, int | None]:
    if text is None:
        return None, None
    if re.fullmatch(r"[0-9]{1,15}", text):
        return None, int(text)
    try:
        return date.fromisoformat(text), None
    except ValueError:
        raise UserError(f"{option} {text}: not a day such as 2027-06-01, nor a sequence") from None


def resend_range(config_path: Path, start: str, end: str | None) -> None:
    first_day, first = _end_of_range("--from", start)
    last_day, last = _end_of_range("--to", end)
    config = read_with_password(config_path)
    times = day_range(first_day, last_day, config.timezone)
    with open_archive(config.storage.directory) as archive:
        selection = Selection(
            archive.reader, times, (first or 1, math.inf if last is None else last)
        )
        for lost in archive.gone(*times) if first_day else ():
            log.warning("%s", lost)
        if not selection.unsent(0, 1):
            raise UserError(f"{config.storage.directory}: holds nothing to send in that range")
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Sending", total=selection.last - selection.first)
            selection.on_progress = lambda sequence: bar.update(
                task, completed=sequence - selection.first
            )
            deliver(config.mqtt, config.stand, selection)
    first, last = first or selection.first, last or selection.last
    print(f"Sent {selection.delivered:,} messages with a sequence from {first} to {last}")
    if first_day is None and (missing := last - first + 1 - selection.delivered):
        log.warning("%s of that range are not in the store", f"{missing:,}")
