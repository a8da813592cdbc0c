"""The ears found in one picture."""

from dataclasses import dataclass, replace

import numpy as np

# Where missed and false ears balance: after one pass on a frame, and several on a photo.
MIN_EAR_SCORE, MIN_PHOTO_SCORE = 0.35, 0.45
SAME_EAR_IOU = 0.7  # two ears seldom overlap this much


@dataclass(frozen=True)
class Detections:
    centres_px: np.ndarray  # (ears, 2)
    sides_px: np.ndarray  # (ears, 2): width, height
    scores: np.ndarray
    patterns: np.ndarray  # (ears, features) of appearance; no features when there is no picture
    points_mm: np.ndarray  # (ears, 3) in the left camera's frame; NaN where depth is not known
    steps_px: np.ndarray  # (ears, 2) moved since the frame before, by its own texture; or NaN

    @staticmethod
    def from_boxes(boxes: np.ndarray, scores: np.ndarray) -> "Detections":
        """`boxes` is (ears, 4): left, top, width, height."""
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        blank = np.full((len(scores), 3), np.nan, np.float32)
        return Detections(centres, boxes[:, 2:], scores, blank[:, :0], blank, blank[:, :2])

    @staticmethod
    def none() -> "Detections":
        return Detections.from_boxes(np.zeros((0, 4)), np.zeros(0))

    @staticmethod
    def concatenate(
        parts: list["Detections"], rows: np.ndarray | slice = slice(None)
    ) -> "Detections":
        """Choosing `rows` a column at a time needs less memory than choosing them afterwards."""
        filled = [part for part in parts if len(part)] or parts[:1]
        columns = zip(*(vars(part).values() for part in filled), strict=True)
        return Detections(*(np.concatenate(column)[rows] for column in columns))

    def scaled(self, factor: float) -> "Detections":
        return replace(self, centres_px=self.centres_px * factor, sides_px=self.sides_px * factor)

    @property
    def boxes(self) -> np.ndarray:
        return np.hstack([self.centres_px - self.sides_px / 2, self.sides_px])

    @property
    def corners(self) -> np.ndarray:
        return np.hstack([self.centres_px - self.sides_px / 2, self.centres_px + self.sides_px / 2])

    @property
    def sizes_px(self) -> np.ndarray:
        return np.sqrt(self.sides_px[:, 0] * self.sides_px[:, 1])

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Detections":
        if isinstance(chosen, slice):
            return Detections(*(column[chosen] for column in vars(self).values()))
        # take is several times faster than indexing.
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Detections(*(column.take(rows, 0) for column in vars(self).values()))
