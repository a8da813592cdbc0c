"""The papers' comparisons at a small size and an equal number of steps, for a GPU.

python -m tests.benchmarks.comparisons corn
python -m tests.benchmarks.comparisons wheat TRAIN CHECK
"""

import copy
import multiprocessing
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from models import pruning
from models.labels.folder import read_examples
from models.networks import storage
from models.teaching import examples
from models.teaching.evaluation import JUDGES, Outcome
from models.training import tasks
from models.training.loop import Plan, train
from tests.torch_runner import TorchRunner

SEEDS, STEPS, RECOVERY_STEPS, BATCHES, BATCH_SIZE = 3, 800, 200, 200, 24
SPARSITY, PRUNED_SHARE = 0.5, 0.4
CHECKED = []


def made_once(batches):
    """All runs draw on the same batches, which also keeps them from waiting for the renderer."""
    batches, on_gpu = replace(batches, batch_size=BATCH_SIZE), torch.cuda.is_available()
    made = list(
        DataLoader(
            list(map(np.random.default_rng, range(BATCHES))),
            batch_size=None,
            collate_fn=lambda rng: {k: torch.from_numpy(v) for k, v in batches(rng).items()},
            num_workers=8 if on_gpu else 0,
            pin_memory=on_gpu,
        )
    )
    return lambda rng: made[rng.integers(BATCHES)]


def trained(network, task, seed, steps=None, learning_rate=8e-3):
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(60, steps or STEPS, learning_rate, seed, max_workers=0)
        train(network, *task, plan, Path(folder) / "checkpoint")
    return network


def fresh(name, size, seed, **changes):
    torch.manual_seed(seed)
    return storage.create(name, size, **changes)


def corn_runs():
    batches = made_once(tasks.rendered_task("corn", fresh("corn", "tiny", 0))[0])
    for seed in range(SEEDS):
        for label, loss, slim_neck, sparsity in (
            ("MPDIoU", "mpdiou", True, 0),
            ("CIoU", "ciou", True, 0),
            ("SIoU", "siou", True, 0),
            ("plain neck", "mpdiou", False, 0),
            ("sparse", "mpdiou", True, SPARSITY),
        ):
            network = fresh("corn", "tiny", seed, slim_neck=slim_neck)
            task = batches, tasks.corn_task(network, (), tasks.Recipe(box_loss=loss))[1]
            yield label, trained(network, tasks.with_sparsity(task, sparsity), seed)
        for method in pruning.METHODS:
            pruning.prune(pruned := copy.deepcopy(network), PRUNED_SHARE, method)
            yield method, trained(pruned, task, seed, RECOVERY_STEPS, 2e-3)


def wheat_runs(folder):
    pictures = list(map(examples.wheat_picture, read_examples(folder, "wheat")))
    for cropping, augmentation in ((True, True), (True, False), (False, True), (False, False)):
        recipe = tasks.Recipe(cropping=cropping, augmentation=augmentation)
        batches, objective = tasks.wheat_task(pictures, recipe)
        task = made_once(batches), objective
        for seed in range(SEEDS):
            label = f"cropping {cropping}, augmentation {augmentation}"
            yield label, trained(fresh("wheat", "slim", seed), task, seed)


def judge(crop, folder):
    network = storage.load(crop, folder)
    runner = TorchRunner(network, crop)
    outcome = Outcome.together([JUDGES[crop](runner, own.read(), own.truth) for own in CHECKED])
    return (
        outcome.average_precision,
        outcome.count_error,
        sum(map(torch.numel, network.parameters())),
    )


def main(crop, *folders):
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    if crop == "corn":
        runs, CHECKED[:] = corn_runs(), [own for (own,) in examples.rendered_corn()]
    else:
        runs, CHECKED[:] = wheat_runs(Path(folders[0])), read_examples(Path(folders[1]), crop)
    results = defaultdict(list)
    with multiprocessing.get_context("fork").Pool(4) as pool, tempfile.TemporaryDirectory() as root:
        for label, network in runs:
            storage.save(network, crop, folder := Path(tempfile.mkdtemp(dir=root)))
            results[label].append(
                pool.apply_async(
                    judge,
                    (crop, folder),
                    {},
                    lambda own, label=label: print(label, own, flush=True),
                )
            )
        for label, pending in results.items():
            precision, count_error, size = np.array([own.get() for own in pending]).T
            print(
                f"| {label} | {size.mean():,.0f} | {precision.mean():.3f} ± "
                f"{precision.std(ddof=1):.3f} | {count_error.mean():.1%} |"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
