"""`cropstand depth` and `cropstand calibrate`."""

from contextlib import closing
from pathlib import Path

import cv2

from calibration import chessboard
from calibration.errors import CalibrationError
from calibration.files import Size, check_baseline
from calibration.opencv_files import as_opencv_yaml
from edge.capture.pictures import read_picture
from edge.capture.recordings import read_photo, stereo_photos
from edge.cli.job import with_progress
from edge.core.choices import RunnerSettings
from edge.core.errors import UserError
from edge.core.files import write_atomically
from edge.inference.backends import open_runner
from edge.inference.networks import STEREO
from edge.inference.stereo import disparity_map

USUAL_SEARCH_SHARE = 0.25  # of the picture's width


def write_depth(
    left_path: Path,
    right_path: Path,
    out: Path,
    settings: RunnerSettings,
    max_disparity_px: float | None,
) -> None:
    if out.suffix.lower() != ".pfm":
        raise UserError(f"{out}: disparity is written as a .pfm file")
    left, right = read_picture(left_path), read_picture(right_path)
    if left.shape != right.shape:
        raise UserError(f"{right_path}: differs in size from {left_path}")
    with closing(open_runner(STEREO, settings)) as runner:
        disparity = disparity_map(
            runner, left, right, max_disparity_px or USUAL_SEARCH_SHARE * left.shape[1]
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, cv2.imencode(".pfm", disparity)[1].tobytes())


def calibrate_rig(folder: Path, out: Path, pattern: Size, square_mm: float) -> None:
    if out.suffix.lower() not in (".yml", ".yaml") or out.exists():
        raise UserError(f"{out}: give a new file whose name ends in .yml")
    photos, views, size = stereo_photos(folder), [], None
    for left_path, right_path in with_progress(photos.items(), "Finding the board", len(photos)):
        left, right = read_photo(left_path, right_path).eyes()
        if size not in (None, left.shape[1::-1]):
            raise UserError(f"{left_path}: differs in size from the pictures before it")
        size = (left.shape[1], left.shape[0])
        if view := chessboard.find_board(left, right, pattern):
            views.append(view)
    assert size is not None
    try:
        rig, error_px = chessboard.calibrate(views, size, pattern, square_mm)
    except CalibrationError as error:
        raise UserError(f"{folder}: {error}") from error
    check_baseline(folder, rig.translation_mm)
    write_atomically(out, as_opencv_yaml(rig).encode())
    print(
        f"{len(views)} of {len(photos)} pictures fit within {error_px:.2f} px, "
        f"with a baseline of {rig.rectified.baseline_mm:.1f} mm. Wrote {out}"
    )
