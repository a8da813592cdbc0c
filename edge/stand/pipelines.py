"""The pipeline that a stand's configuration asks for."""

from collections.abc import Callable

from edge.core.choices import Crop
from edge.core.config import Config
from edge.corn.pipeline import CornPipeline
from edge.outputs.mqtt.inbound import WindLog
from edge.pipeline.base import Pipeline, Setup
from edge.pipeline.sink import Sink
from edge.wheat.pipeline import WheatOptions, WheatPipeline
from edge.wheat.sway.wind import Wind
from edge.wheat.tracking.window import Window


def open_pipeline(
    config: Config, sink: Sink, recall: Callable[[str], str | None], wind: WindLog
) -> Pipeline:
    camera = config.camera
    batch = not (camera.is_live or camera.loop or config.measurement_interval_s)
    setup = Setup(config.inference.settings, config, camera.is_live, batch, recall)
    if config.crop is Crop.corn:
        return CornPipeline(setup, sink, config.corn.burst_frames)

    def wind_during(window: Window) -> Wind | None:
        return wind.since(window.first.captured) if window.first else None

    return WheatPipeline(setup, sink, WheatOptions(config.wheat, wind_during=wind_during))
