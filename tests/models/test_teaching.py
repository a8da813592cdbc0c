"""From rendered scenes through pre-label, import, fine-tune, prune and export to inference."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge import demo
from edge.core.errors import UserError
from edge.inference.networks import SHIPPED_WEIGHTS
from models.cli import app
from models.labels.folder import read_examples
from models.scenes.bundled import corn_row, wheat_clip
from models.teaching.evaluation import Change, Outcome
from tests.support import cropstand, rows


def train(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def prelabelled(crop, pictures, folder):
    (folder / "photos").mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"photos/{index}.png"), picture)
    result = cropstand("label", crop, folder / "photos", "--out", folder / "data")
    assert result.returncode == 0, result.stderr
    return folder / "data"


def test_corn_from_pictures_to_pruned_weights(tmp_path):
    data = prelabelled("corn", [corn_row(seed, 2).left for seed in (21, 22, 23)], tmp_path)
    assert [(~example.truth.is_leaf).sum() for example in read_examples(data, "corn")] == [2, 2, 2]
    assert float(train("evaluate", "corn", data).split()[2].rstrip(",")) > 0.8

    train(
        "corn",
        data,
        "--out",
        tmp_path / "sparse",
        "--minutes",
        0.01,
        "--sparsity",
        0.5,
        "--prune",
        0.02,
    )
    assert "before" in (tmp_path / "sparse/corn.md").read_text()
    assert cv2.imread(str(tmp_path / "sparse/corn.png")) is not None
    train(
        "prune",
        "corn",
        "--weights",
        tmp_path / "sparse",
        "--share",
        0.03,
        "--out",
        tmp_path / "new",
    )
    assert (tmp_path / "new/corn.onnx").stat().st_size < (
        SHIPPED_WEIGHTS / "corn.onnx"
    ).stat().st_size

    stereo = demo.CORN_PICTURE, "--calibration", demo.CORN_CALIBRATION
    result = cropstand("corn", *stereo, "--weights", tmp_path / "new", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert len([row for row in rows(tmp_path / "out/plants.csv") if row["height_mm"]]) == 3


def test_wheat_weights_that_got_worse_are_set_aside(tmp_path):
    data = prelabelled(
        "wheat", [next(wheat_clip(seed, 0.1).frames()) for seed in range(5)], tmp_path
    )
    new = tmp_path / "new"
    printed = train("wheat", data, "--out", new, "--minutes", 0.03, "--learning-rate", 0.15)
    assert "no better" in printed
    assert "no better" in (new / "wheat.md").read_text()
    for name in ("wheat.onnx", "wheat.int8.onnx", "wheat.safetensors"):
        assert (new / name).read_bytes() == (SHIPPED_WEIGHTS / name).read_bytes()
    assert (new / "rejected/wheat.safetensors").exists()
    with pytest.raises(UserError, match="already holds"):
        train("wheat", data, "--out", new)

    train("export", "wheat", "--weights", new, "--out", tmp_path / "again")
    options = "--weights", tmp_path / "again", "--out", tmp_path / "out", "--no-overlay"
    result = cropstand("wheat", demo.WHEAT_VIDEO, *options)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["ears"] > 20


def outcome(found):
    """Of a picture with ten ears."""
    return Outcome.of(np.ones(found), np.eye(found, 10), np.array([0.5]), (found, 10))


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ([8] * 8, "better"),
        ([10, 10, 10, 1, 1, 1, 10, 2], "not clearly better"),
        ([8, 8], "not clearly better"),
        ([5] * 8, "no better"),
        ([4] * 8, "no better"),
    ],
)
def test_only_a_gain_beyond_chance_is_called_better(after, verdict):
    assert Change.between([outcome(5)] * len(after), list(map(outcome, after))).verdict == verdict


def test_average_precision_by_hand():
    likeness = np.array([[0.9, 0], [0.8, 0], [0, 0.6]])  # a hit, its repeat, another hit
    scored = Outcome.of(np.array([0.9, 0.8, 0.7]), likeness, np.array([0.5]), (3, 2))
    assert scored.average_precision == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert scored.count_error == 0.5
