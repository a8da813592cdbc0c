from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from models.data import stereo
from models.data.side_views import side_view
from models.data.textures import Textures
from models.data.wheat import PHOTO_ZOOMS, WheatPicture, random_crop, random_linear
from models.losses.disparity import disparity_loss
from models.networks import storage
from models.training import tasks
from models.training.loop import Plan, train


def small_task(name, network):
    canopy = WheatPicture(*side_view(np.random.default_rng(0), (), Textures()))
    batches, objective = {
        "wheat": lambda: tasks.wheat_task(network, [canopy], tasks.Recipe()),
        "corn": lambda: tasks.corn_task(network, (), tasks.Recipe()),
        "stereo": lambda: tasks.stereo_task(tasks.Recipe()),
    }[name]()
    return replace(batches, batch_size=2), objective


@pytest.mark.parametrize("name", storage.DEFINITIONS)
def test_each_network_learns_one_batch(name, tmp_path):
    torch.manual_seed(0)
    network = storage.create(name, "slim")
    batches, objective = small_task(name, network)
    batch, losses = batches(np.random.default_rng(1)), []

    def watched(network, tensors):
        loss = objective(network, tensors)
        losses.append(loss.item())
        return loss

    train(
        network, lambda _: batch, watched, Plan(10, steps=25, learning_rate=0.03), tmp_path / "run"
    )
    assert losses[-1] < 0.85 * losses[0]


@pytest.mark.parametrize("name", ["wheat", "corn"])
def test_the_paper_size_trains(name):
    network = storage.create(name, "paper")
    batches, objective = small_task(name, network)
    batch = replace(batches, batch_size=1)(np.random.default_rng(1))
    objective(
        network.train(), {key: torch.from_numpy(value) for key, value in batch.items()}
    ).backward()
    assert 0 < next(network.parameters()).grad.norm() < np.inf


def test_the_paper_size_psmnet_trains():
    network = storage.create("stereo", "paper")
    found = network(
        torch.randint(256, (2, 256, 256, 3)), torch.randint(256, (2, 256, 272, 3)), torch.arange(4)
    )
    disparity_loss(found, torch.full((2, 256, 256), 5.0)).backward()
    assert len(found.match_logits) == 3
    assert all(parameter.grad.norm() < np.inf for parameter in network.parameters())


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    def run(checkpoint, stop_at=None):
        def interrupt(progress):
            if progress.step == stop_at:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        network = storage.create("stereo", "slim")
        train(
            network,
            *small_task("stereo", network),
            Plan(10, steps=4, checkpoint_every_s=0),
            checkpoint,
            interrupt,
        )
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", stop_at=2)
    torch.testing.assert_close(run(tmp_path / "broken"), run(tmp_path / "whole"))


@pytest.mark.parametrize("seed", range(8))
def test_crops_keep_boxes_on_their_objects(seed):
    image = np.zeros((240, 240, 3), np.uint8)
    image[105:125, 90:140] = 255
    rng = np.random.default_rng(seed)
    picture = WheatPicture(image, np.array([[90.0, 105, 140, 125]]))
    crop = random_crop(picture, rng, random_linear(rng, PHOTO_ZOOMS))
    left, top, width, height = cv2.boundingRect((crop.image[..., 0] > 127).astype(np.uint8))
    np.testing.assert_allclose(crop.boxes[0], [left, top, left + width, top + height], atol=0.8)


@pytest.mark.parametrize("seed", range(3))
def test_rendered_disparity_maps_one_eye_onto_the_other(seed):
    scene = stereo.stereo_scene(np.random.default_rng(seed), Textures())
    rows, columns = np.indices(scene.disparity.shape, np.float32)

    def mismatch(error_px):
        warped = cv2.remap(
            scene.right,
            columns + stereo.SEARCH_PX - scene.disparity + error_px,
            rows,
            cv2.INTER_LINEAR,
        )
        return cv2.absdiff(warped, scene.left).mean()

    assert mismatch(0) < min(mismatch(-0.7), mismatch(0.7))
