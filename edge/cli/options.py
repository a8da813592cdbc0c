"""The arguments and options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from edge.core.choices import Backend, Crop, TrackerName, WindUnit

INSTALLED_CONFIG = Path("/etc/cropstand/config.yaml")


def frame_rate(value: float | None) -> float | None:
    if value is not None and not 0.1 <= value <= 2000:
        raise typer.BadParameter("must be from 0.1 to 2000")
    return value


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1e6:
        raise typer.BadParameter("must be above 0, and below a million")
    return value


Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="A photo, a folder, a video or an SVO recording.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Photos, videos, SVO recordings, or folders of them."),
]
TrialSheet = Annotated[
    Path | None,
    typer.Option(metavar="SHEET", help="CSV or .xlsx with the columns source, plot and genotype."),
]
Out = Annotated[Path, typer.Option(help="Folder for the results.")]
ConfigFile = Annotated[Path, typer.Option(help="The stand's YAML file.")]
CalibrationFile = Annotated[
    Path | None,
    typer.Option(help="ZED, OpenCV or ROS stereo calibration. Pictures then hold both eyes."),
]
SiteFile = Annotated[
    Path | None, typer.Option(help="YAML with plots and mount, or a stand's configuration.")
]
Overlay = Annotated[bool, typer.Option(help="Draw the results.")]
Weights = Annotated[
    Path | None, typer.Option(help="Folder of weights to use in place of the shipped ones.")
]
BackendName = Annotated[Backend, typer.Option(help="auto takes TensorRT wherever it is installed.")]
Engines = Annotated[Path, typer.Option(help="Folder of TensorRT engines.")]
OneCrop = Annotated[Crop | None, typer.Argument(show_default="both")]
Tracker = Annotated[TrackerName, typer.Option()]
WindowLength = Annotated[
    float, typer.Option(min=1, max=120, help="A longer recording is analysed in such windows.")
]
FirstDay = Annotated[
    datetime | None,
    typer.Option("--from", formats=["%Y-%m-%d"], help="First day, in the stand's time zone."),
]
LastDay = Annotated[
    datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="Last day, which is included.")
]
WindFile = Annotated[
    Path | None, typer.Option(help="A log of wind speeds: CSV, .xlsx or Campbell TOA5.")
]
WindColumn = Annotated[
    str | None, typer.Option(help="The heading of the wind speed, if the log has several.")
]
WindLogUnit = Annotated[WindUnit | None, typer.Option(help="If the wind log states none.")]
Start = Annotated[
    str | None, typer.Option(help="ISO time of the first frame, for --wind with clock times.")
]
