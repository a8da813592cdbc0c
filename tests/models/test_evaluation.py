"""Average precision and OKS against pycocotools."""

import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edge.corn.detecting.keypoints import POINT_COUNT
from models.data.organs import Organs
from models.losses.boxes import iou
from models.teaching.evaluation import OKS_SIGMA, OKS_THRESHOLDS, Outcome, keypoint_similarity

COUNTS = [(12, 15), (0, 3), (5, 0), (9, 9), (20, 30)]  # true and found, in each picture


def coco_precisions(kind, true, found, thresholds):
    """Its precision at each of 101 recalls, as a mean over the thresholds."""

    def dataset(pictures):
        flat = [row | {"image_id": index} for index, rows in enumerate(pictures) for row in rows]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in range(len(pictures))],
            "categories": [{"id": 1}],
            "annotations": [
                row | {"id": number, "category_id": 1, "iscrowd": 0}
                for number, row in enumerate(flat, 1)
            ],
        }
        coco.createIndex()
        return coco

    judge = COCOeval(dataset(true), dataset(found), kind)
    judge.params.iouThrs, judge.params.maxDets = thresholds, [1000]
    judge.params.kpt_oks_sigmas = np.full(POINT_COUNT, OKS_SIGMA)
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][:, :, 0, 0, 0].mean(0)


def guesses(random, true, count, noise_px):
    """Noisy copies, with repeats and misses, and scores of which some tie."""
    pool = true if len(true) else random.uniform(0, 200, (1, *true.shape[1:]))
    copies = pool[random.integers(len(pool), size=count)]
    return copies + random.normal(0, noise_px, copies.shape), random.random(count).round(1)


def assert_same(outcomes, expected):
    together = Outcome.together(outcomes)
    assert 0.05 < expected.mean() < 0.95
    np.testing.assert_allclose(together.precisions, expected, atol=1e-9)
    assert together.average_precision == pytest.approx(expected.mean())


@pytest.mark.parametrize("seed", range(5))
def test_ap50_of_boxes(seed):
    random, outcomes, truths, finds = np.random.default_rng(seed), [], [], []
    for true_count, found_count in COUNTS:
        true = random.uniform([0, 0, 30, 30], [120, 120, 60, 60], (true_count, 4))
        found, scores = guesses(random, true, found_count, 4)
        found[:, 2:] = found[:, 2:].clip(1)
        first, second = (
            torch.from_numpy(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
            for boxes in (found, true)
        )
        outcomes.append(Outcome.of(scores, iou(first[:, None], second).numpy(), [0.5], (0, 0)))
        truths.append([{"bbox": box, "area": 1} for box in true.tolist()])
        finds.append(
            [
                {"bbox": box, "area": 1, "score": score}
                for box, score in zip(found.tolist(), scores, strict=True)
            ]
        )
    assert_same(outcomes, coco_precisions("bbox", truths, finds, [0.5]))


def as_coco(points, ends):
    visible = 2 * np.isfinite(points[:, :1])
    return {
        "keypoints": np.hstack([np.nan_to_num(points), visible]).ravel(),
        "num_keypoints": np.count_nonzero(visible),
        "area": (np.linalg.norm(ends[1] - ends[0]) / 2) ** 2,
        "bbox": [0, 0, 1, 1],
    }


@pytest.mark.parametrize("seed", range(5))
def test_oks_map_of_organs(seed):
    random, outcomes, truths, finds = np.random.default_rng(seed), [], [], []
    for true_count, found_count in COUNTS:
        true_ends = random.uniform(0, 300, (true_count, 2, 2))
        found_ends, scores = guesses(random, true_ends, found_count, 4)
        true, found = (
            Organs.along(np.ones(len(ends), bool), ends) for ends in (true_ends, found_ends)
        )
        true.points[random.random(true.points.shape[:2]) < 0.3] = np.nan  # not labelled
        outcomes.append(
            Outcome.of(scores, keypoint_similarity(found, true), OKS_THRESHOLDS, (0, 0))
        )
        truths.append(list(map(as_coco, true.points, true_ends)))
        rows = map(as_coco, found.points, found_ends)
        finds.append([row | {"score": score} for row, score in zip(rows, scores, strict=True)])
    assert_same(outcomes, coco_precisions("keypoints", truths, finds, OKS_THRESHOLDS))
