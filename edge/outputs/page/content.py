"""The data that the page asks for."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from edge.core import traits
from edge.core.choices import Crop
from edge.core.config import Config
from edge.outputs.page.scene import Scene
from edge.store.archive import open_archive

WATCHED_S = 15.0
SEASON_POINTS = 180
MAX_CURVES = 12
ALERTS = 10
TABLES = {Crop.corn: traits.PLANT + traits.GROWTH, Crop.wheat: traits.CANOPY}


class PageContent:
    def __init__(
        self, config: Config, shown: Mapping[str, Any], scene: Callable[[], Scene | None]
    ) -> None:
        self._config, self._shown, self._scene = config, shown, scene
        self._asked_at = -WATCHED_S

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < WATCHED_S

    def view(self) -> bytes | None:
        self._asked_at = time.monotonic()
        return scene.jpeg if (scene := self._scene()) else None

    def state(self) -> dict[str, Any]:
        scene, crop = self._scene(), self._config.crop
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
