"""MOTChallenge text files. Their frames, ids and pixels all count from 1."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from edge.core.errors import UserError
from edge.core.files import check_size
from edge.wheat.detecting.detections import Detections
from edge.wheat.sway.ears import Ear

MAX_FILE_BYTES = 1_000_000_000
MAX_FRAMES = 250_000
MAX_BOXES_A_FRAME = 20_000
MAX_PIXEL = 1e6
COLUMNS = "frame, id, left, top, width, height, score"


def _cells(line: str) -> list[str]:
    line = line.replace('"', "")
    if (
        ";" in line or "\t" in line.strip()
    ):  # as a spreadsheet saves it, perhaps with decimal commas
        line = line.replace(",", ".").replace(";", ",").replace("\t", ",")
    return line.split(",")[:7]


def _rows(path: Path) -> Iterator[list[float]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            cells = _cells(line)
            if not "".join(cells).strip() or line.lstrip().startswith("#"):
                continue
            if number == 1 and cells[0].strip().lower() == "frame":
                continue
            try:
                frame, _, left, top, width, height, score = map(float, cells)
            except ValueError:
                raise UserError(
                    f"{path}, line {number}: expected comma-separated numbers: {COLUMNS}"
                ) from None
            if not (frame.is_integer() and 0 <= frame <= MAX_FRAMES):
                raise UserError(
                    f"{path}, line {number}: frames are whole numbers up to {MAX_FRAMES:,}"
                )
            if not (
                0 <= width < MAX_PIXEL
                and 0 <= height < MAX_PIXEL
                and abs(left) + abs(top) < MAX_PIXEL
            ):
                raise UserError(f"{path}, line {number}: not a box of left, top, width and height")
            if not (0 <= score <= 1 or math.isclose(score, -1)):
                raise UserError(
                    f"{path}, line {number}: a score runs from 0 to 1, or is -1 for none"
                )
            if width and height:
                yield [frame, left - 1, top - 1, width, height, abs(score)]


def read_detections(path: Path) -> Iterator[Detections]:
    """One entry for each frame up to the last that has a detection."""
    check_size(path, MAX_FILE_BYTES)
    rows = np.fromiter(_rows(path), (float, 6))
    if not len(rows):
        raise UserError(f"{path}: holds no detections")
    if np.bincount(rows[:, 0].astype(int)).max() > MAX_BOXES_A_FRAME:
        raise UserError(f"{path}: a frame has more than the limit of {MAX_BOXES_A_FRAME:,} boxes")
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    rows[:, 0] += rows[0, 0] == 0  # some trackers count frames from 0
    starts = np.searchsorted(rows[:, 0], np.arange(2, rows[-1, 0] + 1))
    return (
        Detections.from_boxes(part[:, 1:5], part[:, 5].clip(1e-6))
        for part in np.split(rows, starts)
    )


def write_tracks(file: TextIO, ears: dict[int, Ear], frame_numbers: np.ndarray) -> None:
    """Frames that were bridged rather than seen have a score of 0."""
    blocks = [np.zeros((0, 7))]
    for number, ear in ears.items():
        (boxes, shown), track = ear.trajectory.boxes_px(), ear.trajectory.track
        block = np.zeros((len(boxes), 7))
        block[:, 0], block[:, 1], block[:, 2:6] = frame_numbers, number, boxes
        block[:, 2:4] += 1
        block[track.frames, 6] = track.seen.scores
        blocks.append(block[shown])
    rows = np.concatenate(blocks)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    for part in np.array_split(rows, len(rows) // 10_000 + 1):
        file.write(
            "%d,%d,%.1f,%.1f,%.1f,%.1f,%.2f,-1,-1,-1\n" * len(part) % tuple(part.ravel().tolist())
        )
