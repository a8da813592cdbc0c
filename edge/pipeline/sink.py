"""What comes out of a pipeline, and what receives it."""

import logging
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from edge.capture.frame import Frame
from edge.core.alerts import Alert
from edge.pipeline.provenance import Provenance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class View:
    """One frame as soon as the network has seen it. Each crop adds what was found."""

    frame: Frame


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """Of a photo, a burst or a window. Each crop adds its results."""

    frame: Frame  # the stillest of a burst, or the first of a window
    scores: Sequence[float]  # the network's, from 0 to 1, for what it found in that frame
    alerts: tuple[Alert, ...] = ()
    row_offset_px: float | None = None  # between the eyes, once rectified
    state: Mapping[str, str] = field(default_factory=dict)  # for Setup.recall in a later run
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def doubt(self) -> float:
        return 1 - statistics.fmean(self.scores or [0.5])


class Sink:
    def saw(self, view: View) -> None:
        """Only a live picture needs this."""

    def gathered(self, frame: Frame, first: Frame) -> None:
        """The frame joins the window that began with `first`, and that may yet be given up."""

    def rejected(self, frame: Frame, fault: str) -> None:
        """The frame failed its checks, and is part of no measurement."""

    def noted(self, frame: Frame, text: str) -> None:
        """Something about the pictures that the user should know. Each text comes once."""
        log.warning("%s: %s", frame.source, text)

    def measured(self, measurement: Measurement) -> None:
        """In order of capture, but perhaps on another thread."""
