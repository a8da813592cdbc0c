"""The daemon's configuration. docs/configuration.md describes each key."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from edge.core.choices import DEFAULT_ENGINES, Backend, Crop, RunnerSettings, TrackerName, WindUnit
from edge.core.errors import UserError
from edge.core.hours import Hours
from edge.core.site import Settings, Site

EYE_SIZES = {"HD2K": (2208, 1242), "HD1080": (1920, 1080), "HD720": (1280, 720), "VGA": (672, 376)}
MAX_FPS = {"HD2K": 15, "HD1080": 30, "HD720": 60, "VGA": 100}
LIVE_INTERVAL_S = 600.0
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MIN_TOKEN_LENGTH = 16


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


File = Annotated[Path, AfterValidator(_beside_the_file)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Camera(Settings):
    source: str = "zed"
    calibration: File | None = None
    resolution: Literal["HD2K", "HD1080", "HD720", "VGA"] | None = None
    fps: Annotated[float, Field(ge=0.01, le=2000)] | None = None
    serial: Annotated[int, Field(gt=0)] | None = None
    max_exposure_percent: Annotated[int, Field(ge=1, le=100)] = 30
    reverse_gravity: bool = False
    loop: bool = False

    @field_validator("source")
    @classmethod
    def _resolve_recording(cls, source: str, info: ValidationInfo) -> str:
        return source if source == "zed" else str(_beside_the_file(Path(source), info))

    @property
    def is_live(self) -> bool:
        return self.source == "zed" or self.source.startswith(("/dev/video", "/dev/v4l/"))


class Mqtt(Settings):
    host: Annotated[str, Field(min_length=1)] = "localhost"
    port: Port | None = None
    tls: bool | None = None
    ca_file: File | None = None
    certificate_file: File | None = None
    key_file: File | None = None
    username: str | None = None
    password_file: File | None = None
    commands: bool = False
    home_assistant: bool = True
    snapshots: bool = True
    keep_local: list[
        Literal["corn/skeleton", "corn/traits", "corn/canopy", "wheat/trajectories", "wheat/traits"]
    ] = Field(default_factory=list)
    health_every_s: Annotated[float, Field(ge=10, le=86400)] = 10
    # A subscriber that takes 20 ms a message keeps up with two stands' backlogs at once.
    messages_per_s: Annotated[float, Field(ge=1, le=100_000)] = 25

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        # A password never leaves this computer in the clear unless the user says so.
        remote_login = bool(self.username) and self.host not in LOOPBACK_NAMES
        return bool(self.ca_file or self.certificate_file or self.port == 8883 or remote_login)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)

    def password(self) -> bytes | None:
        """From `password_file`, or else the systemd credential mqtt-password."""
        credentials, path = os.environ.get("CREDENTIALS_DIRECTORY"), self.password_file
        if path is None and credentials and (Path(credentials) / "mqtt-password").exists():
            path = Path(credentials) / "mqtt-password"
        if path is None:
            return None
        text = path.read_text("utf-8-sig", "surrogateescape")
        return text.rstrip("\n").encode(errors="surrogateescape")

    @model_validator(mode="after")
    def _is_complete(self) -> "Mqtt":
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs a certificate_file")
        return self


class Storage(Settings):
    directory: File = Path("/var/lib/cropstand")
    max_mb: Annotated[float, Field(ge=2)] = 8000
    pictures_mb: Annotated[float, Field(ge=0)] = 16000
    doubtful_frames: Annotated[int, Field(ge=0, le=2000)] = 0


class Web(Settings):
    enabled: bool = True
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    host: str = "127.0.0.1"
    token_file: File | None = None

    def token(self) -> str | None:
        if self.token_file is None:
            return None
        token = self.token_file.read_text("utf-8-sig", "replace").strip()
        if not re.fullmatch(rf"[\w-]{{{MIN_TOKEN_LENGTH},}}", token, re.ASCII):
            raise UserError(
                f"{self.token_file}: a token is at least {MIN_TOKEN_LENGTH} letters, digits, - or _"
            )
        return token

    @model_validator(mode="after")
    def _is_guarded(self) -> "Web":
        if self.host not in LOOPBACK_NAMES and not self.token_file:
            raise ValueError("a page that other computers can reach needs a token_file")
        return self


class Study(Settings):
    """For exports. The ids are those of the user's BrAPI server."""

    name: str | None = None
    db_id: str | None = None
    variable_db_ids: dict[str, str] = Field(default_factory=dict)


class Inference(Settings):
    backend: Backend = Backend.auto
    weights: File | None = None
    engines: File = DEFAULT_ENGINES

    @property
    def settings(self) -> RunnerSettings:
        return RunnerSettings(self.backend, self.weights, self.engines)


class Corn(Settings):
    burst_frames: Annotated[int, Field(ge=1, le=9)] = 5


class Wheat(Settings):
    window_s: Annotated[float, Field(ge=1, le=120)] = 30
    tracker: TrackerName = TrackerName.rooted
    wind_topic: Annotated[str, Field(pattern=r"^[^#+\x00]+$")] | None = None
    wind_field: str = "speed_m_s"
    wind_unit: WindUnit = WindUnit.m_s


class Config(Site):
    stand: Annotated[str, Field(max_length=64)]
    crop: Crop
    interval_s: Annotated[float, Field(ge=0, le=86400)] | None = None
    hours: Hours = Field(default_factory=list)
    camera: Camera = Camera()
    mqtt: Mqtt = Mqtt()
    storage: Storage = Storage()
    web: Web = Web()
    study: Study = Study()
    inference: Inference = Inference()
    corn: Corn = Corn()
    wheat: Wheat = Wheat()

    @field_validator("stand")
    @classmethod
    def _fits_a_topic(cls, stand: str) -> str:
        if not stand.strip() or not stand.isprintable() or set(stand) & set("/+#"):
            raise ValueError("a name with no /, + or #, since it is one level of each topic")
        return stand

    @model_validator(mode="after")
    def _camera_suffices(self) -> "Config":
        camera = self.camera
        if camera.is_live and self.live_fps > MAX_FPS[self.resolution]:
            raise ValueError(
                f"camera.fps: {self.resolution} gives at most {MAX_FPS[self.resolution]}"
            )
        calibrated = (
            camera.calibration
            or camera.source == "zed"
            or camera.source.lower().endswith((".svo", ".svo2"))
        )
        if not calibrated and (self.needs_distances or (camera.is_live and self.crop is Crop.corn)):
            raise ValueError(
                "camera.calibration is needed for distances: give the camera's SN<serial>.conf"
            )
        return self

    @property
    def resolution(self) -> str:
        return self.camera.resolution or ("HD1080" if self.crop is Crop.corn else "HD720")

    @property
    def live_fps(self) -> int:
        return round(
            self.camera.fps or (15 if self.crop is Crop.corn else min(30, MAX_FPS[self.resolution]))
        )

    @property
    def measurement_interval_s(self) -> float:
        if self.interval_s is not None:
            return self.interval_s
        return LIVE_INTERVAL_S if self.camera.is_live else 0.0
