"""Builds TensorRT engines for this device, and verifies each against ONNX Runtime."""

import importlib
import logging
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.startup import prepare_process
from edge.core.choices import Crop, RunnerSettings
from edge.core.config import EYE_SIZES, Config
from edge.core.errors import run_command
from edge.corn.detecting.passes import coarse_scale
from edge.formats.yaml_file import read_yaml
from edge.inference import engines
from edge.inference.builder import Profile
from edge.inference.gpu import the_gpu
from edge.inference.networks import CORN, STEREO, WHEAT, Network
from edge.inference.runner import InferenceError
from edge.wheat.depth.ear_depth import GUIDE_PX
from edge.wheat.detecting.scale import usual_scale

# At the scales where PSMNet runs.
USUAL_PLANT_BOX_PX, USUAL_SEARCH_PX = (224.0, 128.0), 64


class Route(str, Enum):
    onnx = "onnx"
    torch2trt = "torch2trt"


def profiles(config: Config) -> dict[Network, Profile]:
    """The networks that a stand runs, tuned for the pictures that its camera gives them."""
    width, height = EYE_SIZES[config.resolution]
    if config.crop is Crop.corn:
        scale = coarse_scale(height, width)
        sizes = {CORN: (height * scale, width * scale), STEREO: USUAL_PLANT_BOX_PX}
    else:
        scale, guide = usual_scale(height, width), GUIDE_PX / width
        sizes = {WHEAT: (height * scale, width * scale), STEREO: (height * guide, width * guide)}
    return {
        network: Profile.around(network, network.input_shapes(*size, USUAL_SEARCH_PX))
        for network, size in sizes.items()
    }


def _converter(route: Route) -> engines.Converter:
    if route is Route.onnx:
        return engines.from_onnx
    version = the_gpu().platform.tensorrt
    if int(version.split(".")[0]) >= 11:
        raise InferenceError(
            f"torch2trt cannot work on TensorRT {version}, which removed what it calls; "
            "use --converter onnx"
        )
    try:
        importlib.import_module("onnx_graphsurgeon")  # torch2trt imports it only half way through
        from models.torch2trt_route import from_torch2trt
    except ImportError as error:
        raise InferenceError(
            f"--converter torch2trt needs {error.name}; --converter onnx does not"
        ) from error
    return from_torch2trt


def build(
    config: Annotated[
        Path | None,
        typer.Option(help="The stand's YAML file.", show_default="both crops, on a ZED 2i"),
    ] = None,
    converter: Route = Route.onnx,
    weights: Annotated[
        Path | None, typer.Option(help="Folder of weights, in place of the configured ones.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the engines, in place of the configured one.")
    ] = None,
) -> None:
    """Build FP16 engines for the configured camera, or FP32 ones where FP16 fails."""
    stands = (
        [read_yaml(config, Config)] if config else [Config(stand="any", crop=crop) for crop in Crop]
    )
    configured = stands[0].inference
    settings = RunnerSettings(
        weights=weights or configured.weights, engines=out or configured.engines
    )
    if weights and not config:  # a folder of new weights usually holds one crop's
        stands = [
            stand for stand in stands if (weights / f"{stand.crop.value}.onnx").exists()
        ] or stands
    convert = _converter(converter)
    for network, profile in {n: p for stand in stands for n, p in profiles(stand).items()}.items():
        print(f"Verified {engines.make_engine(network, settings, profile, convert)}")


if __name__ == "__main__":
    prepare_process()
    logging.getLogger("edge").setLevel(logging.INFO)
    run_command(lambda: typer.run(build))
