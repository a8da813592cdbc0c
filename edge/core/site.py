"""What a user knows about the stand's place: how the camera is mounted, and the plots in view."""

from collections.abc import Sequence
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

MAX_PLOTS = 32  # messages that list every plot then stay within their size limit
MIN_UP_SHARE = 0.5  # a camera that looks down more steeply than 60° has no wrong way up
VIEW_CELLS = 256  # across the picture, for telling whether a polygon covers any of it


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Mount(Settings):
    pitch_deg: Annotated[float, Field(ge=-90, le=90)] | None = None  # 0 is level, 90 straight down
    height_mm: Annotated[float, Field(ge=100)] | None = None  # above the soil
    rotate_deg: Literal[0, 90, 180, 270] | None = None  # clockwise, to make the picture upright

    def up(self, measured: np.ndarray | None) -> np.ndarray | None:
        """Against gravity, in the camera's frame: the IMU's reading, or else from the pitch."""
        if measured is not None or self.pitch_deg is None:
            return measured
        pitch = np.radians(self.pitch_deg)
        return np.array([0, -np.cos(pitch), -np.sin(pitch)])

    def quarter_turns(self, measured_up: np.ndarray | None) -> int | None:
        """Clockwise, to make the picture upright: as configured, or else as gravity shows."""
        if self.rotate_deg is not None:
            return self.rotate_deg // 90
        if measured_up is None:
            return None
        right, down, _ = measured_up
        shares = np.array([-down, -right, down, right])  # of "up", after each number of turns
        is_clear = shares.max() > max(MIN_UP_SHARE, 2 * np.sort(shares)[-2])
        return int(shares.argmax()) if is_clear else None


class Plot(Settings):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    genotype: Annotated[str, Field(max_length=200)] | None = None
    polygon: Annotated[list[tuple[float, float]], Field(min_length=3, max_length=1000)] | None = (
        None
    )
    distance_mm: tuple[float, float] | None = None
    db_id: str | None = None  # this and the next are for BrAPI exports
    germplasm_db_id: str | None = None

    @field_validator("distance_mm")
    @classmethod
    def _is_a_range(cls, distances: tuple[float, float] | None) -> tuple[float, float] | None:
        if distances and not (0 <= distances[0] < distances[1] and distances[1] >= 100):
            raise ValueError("give the nearest and then the furthest distance, in millimetres")
        return distances

    def is_in_view(self, size: tuple[int, int]) -> bool:
        if self.polygon is None:
            return True
        cells = np.floor(np.array(self.polygon) / size * VIEW_CELLS).clip(-30_000, 30_000)
        view = np.zeros((VIEW_CELLS, VIEW_CELLS), np.uint8)
        return bool(cv2.fillPoly(view, [cells.astype(np.int32)], (1,)).any())

    def shows(self, px: np.ndarray) -> bool:
        if self.polygon is None:
            return True
        polygon = np.array(self.polygon, np.float32)
        return cv2.pointPolygonTest(polygon, px.astype(float).tolist(), False) >= 0

    def holds(self, px: np.ndarray, distance_mm: float | None) -> bool:
        """A thing of unknown distance may stand in the row behind, so no range holds it."""
        if self.distance_mm and not (
            distance_mm and self.distance_mm[0] <= distance_mm <= self.distance_mm[1]
        ):
            return False
        return self.shows(px)


PLOT_FIELDS = ("plot", "genotype")


def plot_fields(plot: Plot | None) -> dict[str, str | None]:
    return {"plot": plot.name if plot else None, "genotype": plot.genotype if plot else None}


def corners_of(plot: Plot | None, size: tuple[int, int]) -> np.ndarray:
    """A plot with no polygon spans the picture."""
    whole = [(0, 0), (size[0], 0), size, (0, size[1])]
    return np.array(plot.polygon if plot and plot.polygon else whole, float)


class Site(Settings):
    timezone: ZoneInfo | None = None  # None: the computer's own
    mount: Mount = Mount()
    plots: Annotated[list[Plot], Field(max_length=MAX_PLOTS)] = []

    @field_validator("plots")
    @classmethod
    def _names_differ(cls, plots: list[Plot]) -> list[Plot]:
        if len({plot.name for plot in plots}) < len(plots):
            raise ValueError("two plots have the same name")
        return plots

    @property
    def needs_distances(self) -> bool:
        return any(plot.distance_mm for plot in self.plots)

    @property
    def areas(self) -> Sequence[Plot | None]:
        """What is reported on: each plot, or None for the whole view when there are no plots."""
        whole: list[Plot | None] = [None]
        return self.plots or whole

    def counts(self, plot: Plot | None) -> bool:
        """Whether a plant or ear with this plot, or with none, is reported."""
        return plot is not None or not self.plots

    def plot_of(self, px: np.ndarray, distance_mm: float | None) -> Plot | None:
        return next((plot for plot in self.plots if plot.holds(px, distance_mm)), None)

    def plots_of(self, px: np.ndarray, points_mm: np.ndarray) -> list[Plot | None]:
        return list(map(self.plot_of, px, points_mm[:, 2]))
