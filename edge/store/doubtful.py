"""A capped folder of the frames that the network was least sure of."""

import re
from collections import defaultdict
from pathlib import Path

from edge.capture.frame import Frame
from edge.capture.pictures import as_jpeg_file
from edge.store.picture_files import never_fatal, save

# Training takes the part before "_frame" as one clip, so that a day stays on one side of its split.
OWN_NAME = re.compile(r"(\d{4}-\d\d-\d\d)_frame\d{6}-doubt(\d{3})\.jpg")


class DoubtfulFrames:
    """The names hold all its state. Other files, and pictures with labels, are never removed."""

    def __init__(self, folder: Path, most: int) -> None:
        self._folder, self._most = folder, most

    def offer(self, frame: Frame, doubt: float) -> None:
        if not self._most:
            return
        name = f"{frame.captured:%Y-%m-%d_frame%H%M%S}-doubt{min(round(1000 * doubt), 999):03d}.jpg"
        with never_fatal("a doubtful frame"):
            surplus = self._surplus({name, *(path.name for path in self._folder.glob("*"))})
            if name not in surplus:
                save(self._folder / name, as_jpeg_file(frame.left))
            for surest in surplus:
                (self._folder / surest).unlink(missing_ok=True)

    def _surplus(self, names: set[str]) -> list[str]:
        """The surest frames of the fullest days, so that one misty day cannot take every place."""
        labelled = {Path(name).stem for name in names if not name.endswith(".jpg")}
        days = defaultdict(list)
        for name in names:
            if (parts := OWN_NAME.fullmatch(name)) and Path(name).stem not in labelled:
                days[parts[1]].append((-int(parts[2]), name))
        ranked = sorted(
            (rank, *frame) for day in days.values() for rank, frame in enumerate(sorted(day))
        )
        return [name for *_, name in ranked[self._most :]]
