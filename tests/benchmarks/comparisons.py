"""The papers' comparisons, at a small size and an equal number of steps from scratch.

python -m tests.benchmarks.comparisons corn
python -m tests.benchmarks.comparisons wheat TRAIN CHECK
"""

import copy
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from models import pruning
from models.labels.folder import read_examples
from models.losses.boxes import iou
from models.networks import storage
from models.teaching import examples
from models.teaching.evaluation import JUDGES, Outcome
from models.training import tasks
from models.training.loop import Plan, train
from tests.torch_runner import TorchRunner

SEEDS, STEPS, RECOVERY_STEPS, CHECK_BATCHES = 3, 400, 100, 20
SPARSITY, PRUNED_SHARE = 0.5, 0.4


def trained(network, task, seed, steps=STEPS, learning_rate=8e-3):
    with tempfile.TemporaryDirectory() as folder:
        train(
            network, *task, Plan(60, steps, learning_rate, seed, max_workers=0), Path(folder) / "a"
        )
    return network


def fresh(name, size, seed, **changes):
    torch.manual_seed(seed)
    return storage.create(name, size, **changes)


@torch.no_grad()
def corn_figures(network, batches):
    """Over the cells on organs. So short a run finds too few whole plants for an OKS mAP."""
    errors, overlaps = [], []
    for batch in batches:
        found = network(torch.from_numpy(batch["images"]))
        pictures, cells = np.nonzero(batch["objectness"] == 1)
        organs = pictures, batch["owner"][pictures, cells]
        errors += list(
            np.linalg.norm(found.points[pictures, cells].numpy() - batch["points"][organs], axis=2)
        )
        overlaps += iou(
            found.boxes[pictures, cells], torch.from_numpy(batch["boxes"][organs])
        ).tolist()
    size = sum(map(torch.numel, network.parameters()))
    return {"parameters": size, "point error, px": np.nanmean(errors), "box IoU": np.mean(overlaps)}


def corn_runs():
    def made(seed, count):
        batches = tasks.rendered_task("corn", fresh("corn", "tiny", seed))[0]
        return [batches(np.random.default_rng([seed, index])) for index in range(count)]

    # Rendered once for all runs, since that takes as long as a run.
    shared, checked = made(0, STEPS), made(examples.HELD_OUT_SEED, CHECK_BATCHES)
    for seed in range(SEEDS):
        for label, loss, slim_neck, sparsity in (
            ("MPDIoU", "mpdiou", True, 0),
            ("CIoU", "ciou", True, 0),
            ("SIoU", "siou", True, 0),
            ("plain neck", "mpdiou", False, 0),
            ("sparse", "mpdiou", True, SPARSITY),
        ):
            network = fresh("corn", "tiny", seed, slim_neck=slim_neck)
            objective = tasks.corn_task(network, (), tasks.Recipe(box_loss=loss))[1]
            task = lambda rng: shared[rng.integers(STEPS)], objective
            trained(network, tasks.with_sparsity(task, sparsity), seed)
            yield label, corn_figures(network, checked)
        for method in pruning.METHODS:
            pruning.prune(pruned := copy.deepcopy(network), PRUNED_SHARE, method)
            yield method, corn_figures(trained(pruned, task, seed, RECOVERY_STEPS, 2e-3), checked)


def wheat_runs(train_folder, check_folder):
    pictures = list(map(examples.wheat_picture, read_examples(Path(train_folder), "wheat")))
    checked = read_examples(Path(check_folder), "wheat")
    for seed in range(SEEDS):
        for cropping, augmentation in ((True, True), (True, False), (False, True), (False, False)):
            recipe = tasks.Recipe(cropping=cropping, augmentation=augmentation)
            network = fresh("wheat", "slim", seed)
            trained(network, tasks.wheat_task(network, pictures, recipe), seed)
            runner = TorchRunner(network, "wheat")
            outcomes = [JUDGES["wheat"](runner, own.read(), own.truth) for own in checked]
            figures = {"AP50": Outcome.together(outcomes).average_precision}
            yield f"cropping {cropping}, augmentation {augmentation}", figures


def main(crop, *folders):
    results = defaultdict(list)
    for label, figures in {"corn": corn_runs, "wheat": wheat_runs}[crop](*folders):
        print(label, figures, flush=True)
        results[label].append(list(figures.values()))
    print("\nMean ± standard deviation over seeds:", *figures, sep=" | ")
    for label, own in results.items():
        cells = map("{:.6g} ± {:.2g}".format, np.mean(own, 0), np.std(own, 0, ddof=1))
        print(label, *cells, sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
