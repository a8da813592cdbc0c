"""How good a graph is on labelled pictures, run just as the product runs it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from edge.corn.detecting import keypoints
from edge.corn.detecting.passes import find_outlines
from edge.inference.onnx_runner import OnnxRunner
from edge.inference.runner import Runner
from edge.wheat.detecting.detections import MIN_PHOTO_SCORE
from edge.wheat.detecting.photos import find_ears
from models.data.organs import Organs, angle_and_highest
from models.labels.folder import Example
from models.losses.boxes import iou

LOWEST_SCORE = 0.01
RECALLS = np.linspace(0, 1, 101)
OKS_SIGMA, OKS_THRESHOLDS = 0.05, np.linspace(0.5, 0.95, 10)  # COCO's sigmas: 0.025 to 0.107
RESAMPLES, MIN_GROUPS, CONFIDENCE = 400, 4, 0.9


@dataclass(frozen=True)
class Outcome:
    """Of one picture, or of several together."""

    scores: np.ndarray
    hits: np.ndarray  # (thresholds, found)
    true: int
    counted: int  # the true ears or leaves
    miscounted: int

    @staticmethod
    def of(
        scores: np.ndarray, likeness: np.ndarray, thresholds: np.ndarray, counts: tuple[int, int]
    ) -> "Outcome":
        """`likeness` is (found, true). Each true thing is matched once, by the surest first."""
        hits = np.zeros((len(thresholds), len(scores)), bool)
        for row, threshold in zip(hits, thresholds, strict=True):
            free = np.ones(likeness.shape[1])
            for index in np.argsort(-scores, kind="stable") if likeness.size else ():
                best = (likeness[index] * free).argmax()
                row[index] = likeness[index, best] * free[best] >= threshold
                free[best] *= not row[index]
        return Outcome(scores, hits, likeness.shape[1], counts[1], abs(counts[0] - counts[1]))

    @staticmethod
    def together(parts: Sequence["Outcome"]) -> "Outcome":
        scores, hits, *counts = zip(*(vars(part).values() for part in parts), strict=True)
        return Outcome(np.concatenate(scores), np.concatenate(hits, 1), *map(sum, counts))

    @property
    def precisions(self) -> np.ndarray:
        """The best at each of RECALLS or beyond, as a mean over the thresholds."""
        curves = []
        for hits in self.hits[:, np.argsort(-self.scores, kind="stable")].cumsum(1):
            envelope = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
            curves.append(
                np.append(envelope, 0)[np.searchsorted(hits / max(self.true, 1), RECALLS)]
            )
        return np.mean(curves, 0)

    @property
    def average_precision(self) -> float:
        return float(self.precisions.mean())

    @property
    def count_error(self) -> float:
        return self.miscounted / max(self.counted, 1)


def _wheat(runner: Runner, image: np.ndarray, true: np.ndarray) -> Outcome:
    ears = find_ears(runner, image, LOWEST_SCORE)
    overlap = iou(torch.from_numpy(ears.corners)[:, None], torch.from_numpy(true)).numpy()
    counts = int((ears.scores >= MIN_PHOTO_SCORE).sum()), len(true)
    return Outcome.of(ears.scores, overlap, np.array([0.5]), counts)


def keypoint_similarity(found: Organs, true: Organs) -> np.ndarray:
    """COCO's OKS, as (found, true), over the points that both have."""
    # An upright stem's box has next to no area, so the scale is half of the box's diagonal.
    areas = (np.ptp(true.lines, axis=1) ** 2).sum(1, keepdims=True) / 4
    squared = ((found.points[:, None] - true.points) ** 2).sum(-1)
    nearness = np.exp(-squared / (2 * areas * (2 * OKS_SIGMA) ** 2))
    return np.nansum(nearness, -1) / np.isfinite(nearness).sum(-1).clip(1)


def _corn(runner: Runner, image: np.ndarray, true: Organs) -> Outcome:
    """OKS over the points that were labelled, but for the ear's."""
    plants = find_outlines(runner, image)
    organs = [organ for plant in plants for organ in plant.organs]
    is_leaf = np.array([rank > 0 for plant in plants for rank in range(len(plant.lines_px))], bool)
    found = Organs.along(is_leaf, [organ.px for organ in organs])
    for index in np.flatnonzero(is_leaf):
        marks = angle_and_highest(organs[index].px)
        found.points[index, [keypoints.ANGLE_POINT, keypoints.HIGHEST]] = marks
    oks = keypoint_similarity(found, true)
    scores, same_kind = np.array([o.confidence for o in organs]), is_leaf[:, None] == true.is_leaf
    return Outcome.of(scores, oks * same_kind, OKS_THRESHOLDS, (is_leaf.sum(), true.is_leaf.sum()))


JUDGES: dict[str, Callable[..., Outcome]] = {"wheat": _wheat, "corn": _corn}
SCORE_NAMES = {"wheat": "AP50", "corn": "OKS mAP"}


def evaluate(crop: str, graph: Path, groups: Sequence[Sequence[Example]]) -> list[Outcome]:
    with closing(OnnxRunner(graph)) as runner:
        return [
            Outcome.together([JUDGES[crop](runner, item.read(), item.truth) for item in group])
            for group in groups
        ]


@dataclass(frozen=True)
class Change:
    before: Outcome
    after: Outcome
    interval: tuple[float, float] | None  # of the gain in average precision; None from few groups

    @staticmethod
    def between(before: list[Outcome], after: list[Outcome]) -> "Change":
        """The interval comes from resampling the groups, the same ones for both."""
        change = Change(Outcome.together(before), Outcome.together(after), None)
        if len(before) < MIN_GROUPS:
            return change
        gains = []
        for drawn in np.random.default_rng(0).integers(len(before), size=(RESAMPLES, len(before))):
            old, new = (Outcome.together([side[i] for i in drawn]) for side in (before, after))
            gains.append(Change(old, new, None).gain)
        low, high = np.quantile(gains, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return Change(change.before, change.after, (low, high))

    @property
    def gain(self) -> float:
        return self.after.average_precision - self.before.average_precision

    @property
    def verdict(self) -> str:
        if self.gain <= 0:
            return "no better"
        return "better" if self.interval and self.interval[0] > 0 else "not clearly better"
