"""An overlay as a report shows it: a small JPEG, under labels that are text."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from edge.outputs.report.marks import Label
from edge.outputs.report.overlays import JPEG_PX, Overlay, as_jpeg

NEAR_PERCENT = 8  # about a short label on a phone


class Placed(NamedTuple):
    label: Label
    left: float  # in percent
    top: float
    width: float
    row: int  # below the others of its kind that are near


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    jpeg: bytes
    aspect: float
    labels: list[Placed]

    @staticmethod
    def of(name: str, overlay: Overlay, caption: str) -> "Picture":
        (width, height), labels = overlay.size, []
        taken: Counter[tuple] = Counter()
        for label in overlay.marks.labels:
            shares = label.x / width, label.y / height, label.width / width
            left, top, span = (round(100 * share, 1) for share in shares)
            place = label.kind, left // NEAR_PERCENT, top // NEAR_PERCENT
            labels.append(
                Placed(label, left, top, span, 0 if label.kind == "leaf" else taken[place])
            )
            taken[place] += 1
        return Picture(name, caption, as_jpeg(overlay.lines(JPEG_PX)), width / height, labels)
