import numpy as np
import pytest
import torch

from edge.core.errors import UserError
from edge.corn.detecting.keypoints import POINT_COUNT
from edge.inference.networks import NETWORKS, SHIPPED_WEIGHTS
from edge.inference.onnx_runner import OnnxRunner
from edge.inference.verification import disagreement
from models import pruning
from models.losses.boxes import ciou_loss, iou, mpdiou_loss, siou_loss
from models.networks import storage
from tests.torch_runner import TorchRunner


def parameters(network):
    return sum(p.numel() for p in network.parameters() if p.requires_grad)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("wheat", 61_523_734), ("stereo", 5_224_768), ("corn", pytest.approx(74e6, rel=0.01))],
)
def test_paper_sizes(name, expected):
    with torch.device("meta"):
        assert parameters(storage.create(name, "paper")) == expected


def test_without_the_slim_neck_slimpose_is_as_large_as_yolov7_pose():
    with torch.device("meta"):
        network = storage.create("corn", "paper", slim_neck=False)
    assert parameters(network) == pytest.approx(80e6, rel=0.01)


def test_paper_slimpose_predicts_three_anchors_at_four_scales():
    with torch.no_grad():
        found = storage.create("corn", "paper").eval()(torch.zeros(1, 128, 64, 3))
    assert found.points.shape == (1, 3 * (128 + 32 + 8 + 2), POINT_COUNT, 2)


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_shipped_graphs_are_the_shipped_checkpoints(network):
    assert (
        disagreement(
            network,
            TorchRunner(storage.load(network.name, SHIPPED_WEIGHTS), network.name),
            OnnxRunner(network.graph_path(None)),
        )
        < 0.002
    )


def test_shipped_slimpose_is_pruned():
    assert parameters(storage.load("corn", SHIPPED_WEIGHTS)) < 0.92 * parameters(
        storage.create("corn", "slim")
    )


@pytest.mark.parametrize("method", pruning.METHODS)
def test_pruning_removes_dead_channels_and_survives_saving(method, tmp_path):
    torch.manual_seed(0)
    network, image = storage.create("corn", "slim").eval(), torch.randint(256, (1, 64, 64, 3))
    with torch.no_grad():
        for link in pruning.links(network):
            link.norm.weight.uniform_(0.9, 1.1)[::2] = 0
        before, size = network(image).points, parameters(network)
        pruning.prune(network, 0.5, method)
        storage.save(network, "corn", tmp_path)
        reloaded = storage.load("corn", tmp_path)
        np.testing.assert_allclose(reloaded(image).points, before, atol=1e-3)
    assert parameters(reloaded) < 0.85 * size
    assert all(link.producer.out_channels % 8 == 0 for link in pruning.links(reloaded))


def test_a_pickle_is_never_loaded(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "wheat.safetensors")
    with pytest.raises(UserError, match="not cropstand weights"):
        storage.load("wheat", tmp_path)


def test_box_losses_by_hand():
    found, true = torch.tensor([0.0, 0, 10, 10]), torch.tensor([5.0, 0, 15, 10])
    assert iou(found, true) == pytest.approx(1 / 3)
    assert mpdiou_loss(found, true, (30, 40)) == pytest.approx(2 / 3 + (25 + 25) / 2500)
    assert ciou_loss(found, true, (30, 40)) == pytest.approx(2 / 3 + 25 / (15**2 + 10**2))
    assert siou_loss(found, true, (30, 40)) == pytest.approx(2 / 3 + (1 - np.exp(-2 / 9)) / 2)
