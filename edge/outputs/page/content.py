"""The data that the page asks for."""

import time
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from edge.capture.frame import Frame
from edge.capture.quality import TORN
from edge.core import traits
from edge.core.choices import Crop
from edge.core.config import Config
from edge.corn.pipeline import CornMeasurement
from edge.outputs.messages.bodies import plant_body
from edge.outputs.page.aiming import FOR_FAULT
from edge.outputs.page.scene import Scene, scene_of
from edge.pipeline.sink import Measurement, Sink, View
from edge.store.archive import open_archive
from edge.wheat.analysis import PlotSway
from edge.wheat.pipeline import SwayMeasurement
from edge.wheat.sway.spectra import mean_spectrum

WATCHED_S = 15.0
SEASON_POINTS = 180
MAX_CURVES = 12
ALERTS = 10
TABLES = {Crop.corn: traits.PLANT + traits.GROWTH, Crop.wheat: traits.CANOPY}


def _spectrum(sway: PlotSway) -> dict[str, object]:
    paths = np.array([ear.trajectory.measured_px for ear in sway.ears])
    points = mean_spectrum(sway.times_s, paths).round(4).tolist()
    return {"name": sway.plot.name if sway.plot else "All ears", "points": points}


class PageContent(Sink):
    def __init__(self, config: Config) -> None:
        self._config, self._asked_at = config, -WATCHED_S
        self._shown: dict[str, Any] = {}
        self._scene: Scene | None = None

    def saw(self, view: View) -> None:
        self._scene = scene_of(view)

    def rejected(self, frame: Frame, fault: str) -> None:
        if fault != TORN:  # a torn frame is gone before anyone could see it
            self._scene = Scene(frame.captured, lambda: frame.left, lambda: [FOR_FAULT[fault]])

    def measured(self, measurement: Measurement) -> None:
        if isinstance(measurement, CornMeasurement):
            self.show("skeletons", [plant_body(*p, curves=True) for p in measurement.plants])
        elif isinstance(measurement, SwayMeasurement):
            self.show("spectra", [_spectrum(sway) for sway in measurement.plots if sway.ears])

    def show(self, name: str, content: Any) -> None:
        self._shown[name] = content

    def picture(self) -> bytes | None:
        return scene.jpeg if (scene := self._scene) else None

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < WATCHED_S

    def view(self) -> bytes | None:
        self._asked_at = time.monotonic()
        return self.picture()

    def state(self) -> dict[str, Any]:
        scene, crop = self._scene, self._config.crop
        return {
            "stand": self._config.stand,
            "crop": crop,
            "health": self._shown.get("health"),
            "latest": self._shown.get(f"latest/{crop.value}"),
            "alerted": self._shown.get("latest/alert", {}).get("time"),
            "skeletons": self._shown.get("skeletons", []),
            "spectra": self._shown.get("spectra", []),
            "seen": scene and scene.captured.isoformat(),
            "advice": scene.advice() if scene else [],
        }

    def season(self) -> dict[str, Any]:
        """A sample of the whole store, so that its size does not matter."""
        crop, curves = self._config.crop, defaultdict(list)
        with open_archive(self._config.storage.directory) as archive:
            for body in archive.sampled(f"{crop.value}/traits", SEASON_POINTS):
                if (plant := body.get("plant")) or crop is Crop.wheat:
                    name = ", ".join(filter(None, (body["plot"], plant and f"plant {plant}")))
                    curves[name or "All ears"].append(
                        {key: body.get(key) for key in ("time", *(t.name for t in TABLES[crop]))}
                    )
            alerts = archive.newest("alert", ALERTS)
        longest = sorted(curves, key=lambda name: -len(curves[name]))[:MAX_CURVES]
        return {
            "traits": [asdict(trait) | {"label": trait.label} for trait in TABLES[crop]],
            "curves": [
                {"name": name, "rows": rows} for name, rows in curves.items() if name in longest
            ],
            "alerts": alerts,
        }
