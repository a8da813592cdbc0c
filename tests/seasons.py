"""A store that holds a season, made from one real measurement of the demo's plants."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cache, partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.core import traits
from edge.core.traits import Missing
from edge.corn.pipeline import CornPipeline
from edge.outputs.messages.bodies import Message, history_messages
from edge.store.database import Entry, Store
from edge.trial import curves
from tests.support import measure

SOWN = datetime(2026, 5, 1, tzinfo=timezone.utc)


@cache
def _messages():
    (frame,) = Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames()
    (measurement,) = measure(CornPipeline, [frame], recall=lambda _: None)
    return [message for message in history_messages(measurement) if "plant" in message.body]


def _encode(message, sequence):
    return message.encode("north-1", sequence=sequence, boot_id="a", clock_synchronised=True)


def fill_season(directory, days, per_day, **labels):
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
                            partial(_encode, replace(message, time=time, body=body)),
                        )
                    )
            store.append(entries, {})
        store.acknowledge(range(1, 1 + days * len(entries)))


def grown_share(days, fastest, end):
    """Yin's beta growth function, which stops at `end`: not the curve that the product fits."""
    days = np.clip(days, 0, end)
    return (1 + (end - days) / (end - fastest)) * (days / end) ** (end / (end - fastest))


def simulated_season(seed, every=1):
    """Daily values with spells of error, a stray day and a week's gap; and the truth of each."""
    rng = np.random.default_rng(seed)
    top, end = rng.uniform(1500, 2600), rng.uniform(65, 85)
    fastest, pace, leaves = end * rng.uniform(0.55, 0.72), rng.uniform(0.2, 0.35), 12
    flowering, gap = end - rng.uniform(4, 12), rng.uniform(20, end + 10)
    days = np.arange(12, 110.0, every)
    days = days[(days < gap) | (days >= gap + 7)]

    def errors(spread):
        return spread * lfilter([0.87], [1, -0.5], rng.normal(size=110))[days.astype(int)]

    heights = 100 + (top - 100) * grown_share(days, fastest, end)
    heights *= 1 + errors(0.015)
    heights[rng.integers(1, len(days) - 1)] *= 0.6
    flowered = expit((days - flowering) / 1.5)
    series = {
        "height": heights,
        "leaves": np.round(3 + np.minimum(pace * days, leaves) + errors(0.5)),
        "tassels": (flowering + np.linspace(-5, 5, 11) < days[:, None]).mean(1) + errors(0.04),
        "ears": np.round((2 + 200 * flowered) * (1 + errors(0.06))),
    }
    rate = (top - 100) * np.diff(grown_share(fastest + np.array([-0.5, 0.5]), fastest, end))[0]
    truth = {"top": top, "rate": rate, "fastest": fastest, "pace": pace, "flowering": flowering}
    return days, series, truth


def store_plots(directory, topic, table, plots, hours=(8, 11, 14)):
    """`plots` has each plot's labels and its values by day, which every hour of that day gives."""
    entries = []
    for labels, by_day in plots:
        for day, values in by_day.items():
            body = labels | traits.as_fields(
                table, traits.all_missing(table, Missing("-")) | values
            )
            for hour in hours:
                message = Message(topic, SOWN + timedelta(day, hours=hour), body)
                entries.append(Entry(topic, message.time.timestamp(), partial(_encode, message)))
    with closing(Store(directory, 1e12)) as store:
        store.append(entries, {})


def estimates_and_truths(seed, every):
    days, series, truth = simulated_season(seed, every)
    fastest = curves.fastest_growth(days, series["height"])
    rate, day = (fastest, fastest) if isinstance(fastest, Missing) else fastest
    return {
        "final height": (curves.final_height(days, series["height"]), truth["top"]),
        "fastest growth": (rate, truth["rate"]),
        "its date": (day, truth["fastest"]),
        "leaf rate": (curves.leaf_rate(days, series["leaves"]), truth["pace"]),
        "half tasselling": (curves.half_tasselling(days, series["tassels"]), truth["flowering"]),
        "half heading": (curves.half_heading(days, series["ears"]), truth["flowering"]),
    }
