"""A stand's page with no daemon behind it: the test is the pipeline, and the health reporter."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cache

from calibration.formats import load_calibration
from edge import demo
from edge.capture.recordings import Recording
from edge.core.config import Config
from edge.core.site import Site
from edge.corn.pipeline import CornPipeline, PlantsView
from edge.outputs import journal
from edge.outputs.messages.bodies import Message, history_messages
from edge.outputs.page.content import PageContent
from edge.outputs.page.server import serve_page
from edge.store.database import Store
from tests.browser import MARKUP
from tests.support import measure

HEALTHY = {
    "fault": None, "camera": "resting", "camera_fault": None, "store_fault": None,
    "broker_fault": None, "backlog": 0, "dropped_messages": 0, "disk_free_mb": 50_000,
    "temperature_c": 45.0, "clock_synchronised": True, "backend": "onnxruntime",
}  # fmt: skip


def foot(left, right):
    return [(left, 700), (right, 700), (right, 1070), (left, 1070)]


# The demo picture's plant on the right stands in neither.
CORN_PLOTS = [
    {"name": "Süd 007", "genotype": "B73", "polygon": foot(40, 700)},
    {"name": MARKUP, "polygon": foot(720, 1200), "db_id": "17"},
]


def ago(**length):
    return datetime.now(timezone.utc) - timedelta(**length)


@cache
def _corn():
    frames = Recording(demo.CORN_PICTURE, load_calibration(demo.CORN_CALIBRATION)).frames()
    return measure(CornPipeline, frames, recall=lambda _: None, site=Site(plots=CORN_PLOTS))[0]


def corn_at(captured):
    return replace(_corn(), frame=replace(_corn().frame, captured=captured))


class Stand(ExitStack):
    def __init__(self, directory, crop="corn", web=None, **settings):
        super().__init__()
        settings |= {"storage": {"directory": directory}, "web": {"port": 0, **(web or {})}}
        self.config = Config(stand="north-1", crop=crop, interval_s=600, **settings)
        self.store = self.enter_context(closing(Store(directory, 1e12)))
        self.due = time.monotonic() + 270
        self.content = PageContent(self.config, lambda: self.due)
        self.report()
        self.address = self.enter_context(serve_page(self.config.web, self.content))

    def report(self, time=None, **changes):
        health = Message("health", time or ago(), HEALTHY | changes)
        self.content.show("health", health.content("north-1"))

    def record(self, messages):
        assert journal.record(self.store, "north-1", messages)

    def see_corn(self, captured=None):
        seen = corn_at(captured or ago())
        plants = [measured.plant for measured, _ in seen.plants]
        self.content.saw(PlantsView(seen.frame, (*plants, *seen.uncounted)))
        return seen

    def measure_corn(self, captured=None):
        measurement = self.see_corn(captured)
        self.record(history_messages(measurement))
        self.content.measured(measurement)
        return measurement


def corn_stand(directory, **settings):
    stand = Stand(directory, plots=CORN_PLOTS, **settings)
    # Plots are told apart by identity, so the page gets the ones that the plants were sorted into.
    stand.config.plots[:] = [plot for plot, _ in _corn().plots]
    return stand
