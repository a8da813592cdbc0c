"""The ears found in one picture."""

from dataclasses import dataclass

import numpy as np

MIN_EAR_SCORE = 0.4  # where missed and false ears balance on the training photos


@dataclass(frozen=True)
class Detections:
    centres_px: np.ndarray  # (ears, 2)
    sides_px: np.ndarray  # (ears, 2): width, height
    scores: np.ndarray
    looks: np.ndarray  # (ears, features) of appearance; no features when there is no picture

    @staticmethod
    def from_boxes(boxes: np.ndarray, scores: np.ndarray) -> "Detections":
        """`boxes` is (ears, 4): left, top, width, height."""
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return Detections(centres, boxes[:, 2:], scores, np.zeros((len(scores), 0), np.float32))

    @property
    def boxes(self) -> np.ndarray:
        return np.c_[self.centres_px - self.sides_px / 2, self.sides_px]

    @property
    def sizes_px(self) -> np.ndarray:
        return np.sqrt(self.sides_px[:, 0] * self.sides_px[:, 1])

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray) -> "Detections":
        return Detections(self.centres_px[chosen], self.sides_px[chosen], self.scores[chosen], self.looks[chosen])
