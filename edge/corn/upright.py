"""Which way up a picture of corn is, when neither the mount nor gravity says."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edge.capture.frame import ROTATIONS, Frame
from edge.core.site import Mount
from edge.corn.confidence import SURE_CONFIDENCE
from edge.corn.detecting.outline import Outline

MIN_SURE_ORGANS = 5  # fewer turn up by chance, in any vegetation or in corn upside down
CLEAR_RATIO = 2.0  # so that a near tie turns nothing
SEARCH_EVERY_S = 60.0  # in a video that has shown no clear plant yet


def _sure_organs(plants: Sequence[Outline]) -> int:
    return sum(organ.confidence >= SURE_CONFIDENCE for plant in plants for organ in plant.organs)


class Upright:
    """A video's first clear plants settle it, so a plant that falls later turns nothing."""

    def __init__(self, mount: Mount, find: Callable[[np.ndarray], Sequence[Outline]]) -> None:
        self._mount, self._find = mount, find
        self._source: str | None = None
        self._turns: int | None = None
        self._searched_s = 0.0

    def turn(self, frame: Frame) -> Frame:
        """As far as that is known already."""
        is_known = self._turns is not None and frame.source == self._source
        return frame.turned_to(self._turns or 0) if is_known else frame

    def quarter_turns(self, frame: Frame, found: Sequence[Outline]) -> int:
        """`found` are the plants that the frame shows, the way up that it is now."""
        # Plants may overrule an IMU that says the camera is not upright: its sign can be wrong.
        is_level = frame.up is not None and not frame.quarter_turns
        if self._mount.rotate_deg is not None or is_level:
            return frame.quarter_turns
        time_s, is_new = frame.time_s or 0.0, frame.source != self._source
        if is_new or self._turns is None:
            self._source, self._turns = frame.source, None
            if _sure_organs(found) >= MIN_SURE_ORGANS:
                self._turns = frame.quarter_turns
            elif is_new or abs(time_s - self._searched_s) >= SEARCH_EVERY_S:
                self._turns, self._searched_s = self._search(frame, found), time_s
        return frame.quarter_turns if self._turns is None else self._turns

    def _search(self, frame: Frame, found: Sequence[Outline]) -> int | None:
        organs, turns = max(
            (_sure_organs(self._find(cv2.rotate(frame.left, rotation))), turns)
            for turns, rotation in ROTATIONS.items()
        )
        is_clear = organs >= max(MIN_SURE_ORGANS, CLEAR_RATIO * _sure_organs(found))
        return (frame.quarter_turns + turns) % 4 if is_clear else None
