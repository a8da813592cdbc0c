"""A store that holds a season, made from one real measurement of the demo's plants."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cache, partial

import numpy as np

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.corn.pipeline import CornPipeline
from edge.outputs.messages.bodies import history_messages
from edge.store.database import Entry, Store
from tests.support import measure

SOWN = datetime(2026, 5, 1, tzinfo=timezone.utc)


@cache
def _messages():
    (frame,) = Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames()
    (measurement,) = measure(CornPipeline, [frame], recall=lambda _: None)
    return [message for message in history_messages(measurement) if "plant" in message.body]


def fill_season(directory, days, per_day, **labels):
    def encode(message, sequence):
        return message.encode("north-1", sequence=sequence, boot_id="a", clock_synchronised=True)

    with closing(Store(directory, 1e12)) as store:
        for day in range(days):
            entries = []
            for hours in np.linspace(6, 20, per_day):
                time, grown = SOWN + timedelta(day, hours=hours), 1 / (1 + np.exp((50 - day) / 14))
                for message in _messages():
                    body = (
                        message.body
                        | labels
                        | {"height_mm": round(message.body["height_mm"] * grown)}
                    )
                    entries.append(
                        Entry(
                            message.topic,
                            time.timestamp(),
                            partial(encode, replace(message, time=time, body=body)),
                        )
                    )
            store.append(entries, {})
        store.acknowledge(range(1, 1 + days * len(entries)))
