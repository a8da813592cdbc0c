"""The data that the page asks for. Times are seconds since 1970, by the stand's clock."""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from datetime import datetime, timezone, tzinfo
from functools import cached_property
from typing import Any

from edge.capture.frame import Frame
from edge.capture.quality import TORN
from edge.core.choices import Crop
from edge.core.config import Config
from edge.core.errors import EXPECTED_ERRORS
from edge.core.site import plot_fields
from edge.core.traits import number
from edge.corn.pipeline import CornMeasurement
from edge.outputs.messages.bodies import latest_message, plant_body
from edge.outputs.page import notices
from edge.outputs.page.aiming import FOR_FAULT
from edge.outputs.page.distances import distance_grid
from edge.outputs.page.latest import COUNTED, Latest, as_tables, empty_plots, stored_latest
from edge.outputs.page.scene import Scene, scene_of
from edge.outputs.report import words
from edge.outputs.report.colours import COLOURS, style_of
from edge.outputs.report.curves import Curve
from edge.outputs.report.season_curves import (
    LEVELS,
    SEASON_POINTS,
    plot_name,
    season_chart,
    time_of,
    why_empty,
)
from edge.outputs.report.stored import SAME_TIME_S, stored_marks
from edge.outputs.report.sway_charts import spectrum_chart, spectrum_points
from edge.pipeline.sink import Measurement, Sink, View
from edge.store.archive import Archive, Body, open_archive
from edge.store.kept import nearest_still
from edge.wheat.analysis import PlotSway
from edge.wheat.pipeline import SwayMeasurement

WATCHED_S = 15.0
ALERTS = 10
SLACK_S = 120.0  # to open the camera and analyse, before a measurement counts as late
DISTANCES_LAST_S = 10.0  # so that no number of viewers can keep the matcher busy

Answer = dict[str, Any]


class BadQuestion(ValueError):
    """The page itself never asks that."""


def _spectra(plots: Sequence[PlotSway]) -> Answer | None:
    """Of the ears that have a frequency, so that no sway is drawn which the table withholds."""
    curves = []
    for index, sway in enumerate(plots):
        if ears := [ear for ear in sway.ears if number(ear.traits["frequency_hz"])]:
            name = plot_name(**plot_fields(sway.plot))
            curves.append(Curve(name, style_of(index), [spectrum_points(sway.times_s, ears)]))
    chart = spectrum_chart(curves)
    return asdict(chart) if chart else None


class PageContent(Sink):
    def __init__(self, config: Config, due: Callable[[], float] = time.monotonic) -> None:
        """`due` tells when the next measurement starts, on the monotonic clock."""
        self._config, self._due, self._asked_at = config, due, -WATCHED_S
        self._run = uuid.uuid4().hex  # tells an open page that the plots may have changed
        self._shown: dict[str, Any] = {}
        self._scene: Scene | None = None
        self._measured: tuple[Latest, Frame] | None = None
        self._distances: tuple[float, Answer] = -DISTANCES_LAST_S, {}
        self._matching = threading.Lock()

    def saw(self, view: View) -> None:
        self._scene = scene_of(view, self._config, self._skeletons)

    def rejected(self, frame: Frame, fault: str) -> None:
        if fault != TORN:  # a torn frame is gone before anyone could see it
            self._scene = Scene(frame, advice=lambda: [FOR_FAULT.get(fault, fault)], fault=fault)

    def measured(self, measurement: Measurement) -> None:
        plants, spectra = [], None
        if isinstance(measurement, CornMeasurement):
            plants = [plant_body(*plant, curves=True) for plant in measurement.plants]
        elif isinstance(measurement, SwayMeasurement):
            spectra = _spectra(measurement.plots)
        frame, plots = measurement.frame, latest_message(measurement).body["plots"]
        self._measured = Latest(frame.captured.timestamp(), plots, plants, spectra), frame
        if (scene := self._scene) and scene.frame is frame:
            self._scene = replace(scene)  # to be drawn again, now that its plants have numbers

    def show(self, name: str, content: Any) -> None:
        self._shown[name] = content

    def picture(self) -> bytes | None:
        return scene.snapshot(self._config) if (scene := self._scene) else None

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < WATCHED_S

    def watch(self) -> None:
        self._asked_at = time.monotonic()

    def _archive(self) -> AbstractContextManager[Archive]:
        return open_archive(self._config.storage.directory)

    @cached_property
    def _stored(self) -> tuple[Latest | None, list[Body]]:
        """The newest measurement and alert from before this start."""
        with self._archive() as archive:
            return stored_latest(archive, self._config.crop), archive.newest("alert", 1)

    def _before_start(self) -> tuple[Latest | None, list[Body]]:
        with suppress(*EXPECTED_ERRORS):  # health tells what is wrong with the store
            return self._stored
        return None, []

    def _latest(self) -> Latest | None:
        return self._measured[0] if self._measured else self._before_start()[0]

    def _skeletons(self) -> list[Body]:
        return latest.skeletons if (latest := self._latest()) else []

    def setup(self) -> Answer:
        """What holds until the daemon is started again."""
        config = self._config
        window_s = config.wheat.window_s if config.crop is Crop.wheat else 0
        return {
            "run": self._run,
            "stand": config.stand,
            "crop": config.crop,
            "things": COUNTED[config.crop],
            "plots": [plot.model_dump(exclude_none=True) for plot in config.plots],
            "colours": COLOURS,
            "late_s": window_s + SLACK_S,
            "interval_s": config.measurement_interval_s,
            "levels": {
                level.name: [[trait.name, words.heading(trait)] for trait in level.traits]
                for level in LEVELS[config.crop]
            },
        }

    def state(self) -> Answer:
        """Asked for every second, so it is small."""
        config, scene, latest = self._config, self._scene, self._latest()
        health, now = self._shown.get("health"), time.time()
        found = list(notices.of_health(health)) if health else []
        # The scene is newer than health, which tells of the last measurement's pictures.
        camera = health and health["camera"]
        found += notices.of_picture(scene.fault if scene and camera != TORN else camera)
        if latest:
            empty = empty_plots(latest, config.crop)
            found += notices.of_empty_plots(empty, COUNTED[config.crop], bool(config.plots))
        alert = self._shown.get("latest/alert") or next(iter(self._before_start()[1]), None)
        return {
            "run": self._run,
            "now": now,
            "due": now + self._due() - time.monotonic(),
            "seen": scene and scene.frame.captured.timestamp(),
            "measured": latest and latest.time,
            "alert": alert and _alert(alert),
            "health": health and health | {"time": time_of(health)},
            "notices": [n._asdict() for n in sorted(found, key=lambda n: n.level != "fault")],
            "advice": scene.advice() if scene else [],
        }

    def view(self, longest_px: int, after: float) -> Answer | None:
        """None unless there is a picture other than the one that was taken at `after`."""
        self.watch()
        if scene := self._scene:
            return None if scene.frame.captured.timestamp() == after else scene.for_page(longest_px)
        latest = self._latest()
        return self.kept(latest.time, longest_px) if latest and not after else None

    def kept(self, near: float, longest_px: int) -> Answer | None:
        """The picture of the measurement at that time, or else of the nearest that has one."""
        config, measured = self._config, self._measured
        if measured and abs(measured[0].time - near) < SAME_TIME_S:
            frame = measured[1]
        elif still := nearest_still(
            config.storage.directory, datetime.fromtimestamp(near, timezone.utc)
        ):
            frame = still.frame()
        else:
            return None
        with self._archive() as archive:
            found = stored_marks(archive, config.crop, frame.captured.timestamp())
        return Scene(frame, lambda: found).for_page(longest_px)

    def distances(self) -> Answer:
        if (scene := self._scene) is None:
            return {"missing": "the camera gives no picture"}
        with self._matching:
            if time.monotonic() - self._distances[0] >= DISTANCES_LAST_S:
                grid = distance_grid(scene.frame)
                self._distances = time.monotonic(), grid
            return self._distances[1]

    def latest(self) -> Answer | None:
        latest, config = self._latest(), self._config
        return as_tables(latest, config.crop, config.plots) if latest else None

    def alerts(self) -> Answer:
        with self._archive() as archive:
            return {"alerts": list(map(_alert, archive.newest("alert", ALERTS)))}

    def season(self, choice: str, zone: tzinfo) -> Answer:
        """`choice` is like plot/ears. The store is sampled, so that its size does not matter."""
        levels = LEVELS[self._config.crop]
        choices = {f"{level.name}/{t.name}": (level, t) for level in levels for t in level.traits}
        if choice not in choices:
            raise BadQuestion
        level, trait = choices[choice]
        with self._archive() as archive:
            bodies = list(archive.sampled(level.topic, SEASON_POINTS))
        chart = season_chart(bodies, trait, self._config.plots, zone)
        return {
            "chart": asdict(chart) if chart else None,
            "definition": words.sentence(trait.definition),
            "decimals": trait.decimals,
            "reasons": why_empty(bodies, trait),
        }


def _alert(body: Body) -> Answer:
    return {"time": time_of(body), "plot": body.get("plot"), "text": body["text"]}
