"""`cropstand run`."""

import logging
import signal
import threading
from functools import partial
from pathlib import Path

from edge.core.config import Config
from edge.formats.yaml_file import read_yaml
from edge.stand.daemon import Daemon

log = logging.getLogger(__name__)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread: the handler may interrupt this one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def run_stand(path: Path) -> None:
    logging.getLogger("edge").setLevel(logging.INFO)
    Daemon(read_yaml(path, Config), stop_on_signals()).run(partial(log.info, "the page is at %s"))
