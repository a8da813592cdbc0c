import cv2
import numpy as np
import pytest
import torch

from edge.core.errors import UserError
from edge.inference.networks import SHIPPED_WEIGHTS
from models.data import cutouts, side_views
from models.data.mining import mistaken_scenery
from models.data.textures import Textures
from models.data.wheat import WheatBatches, scenery
from models.networks import storage
from models.scenes.ears import draw_ear

PLAIN = np.full((300, 300, 3), 90, np.uint8)
TEXTURES = Textures([PLAIN], [PLAIN])


def test_a_side_view_boxes_its_ears_and_nothing_else(monkeypatch):
    """The same scene is composed with ears of two colours, so the ears are what differs."""
    monkeypatch.setattr(side_views, "DRAWN_SHARE", 0)
    monkeypatch.setattr(side_views._Stage, "blur", lambda *_: None)
    monkeypatch.setattr(side_views._Stage, "forget_ears", lambda _: None)
    shape = draw_ear(np.random.default_rng(0))[..., 3]
    bands = np.arange(len(shape))[:, None, None] // 50 % 2 * np.ones((*shape.shape, 3)) * 255
    ears = [np.dstack([colours, shape]).astype(np.uint8) for colours in (bands, 255 - bands)]
    inside = everywhere = filled = count = 0
    for seed in range(6):
        (first, boxes), (second, _) = (
            side_views.side_view(np.random.default_rng(seed), [ear], TEXTURES) for ear in ears
        )
        differs, boxed = cv2.absdiff(first, second).max(2) > 0, np.zeros(first.shape[:2], bool)
        for left, top, right, bottom in boxes.round().astype(int):
            boxed[top:bottom, left:right] = True
            filled += differs[top:bottom, left:right].mean() > 0.1
        inside, everywhere = inside + differs[boxed].sum(), everywhere + differs.sum()
        count += len(boxes)
    assert count > 30
    assert filled > 0.9 * count
    assert inside > 0.8 * everywhere


def test_a_crop_before_heading_has_no_boxes():
    picture, boxes = side_views.side_view(np.random.default_rng(1), (), TEXTURES, headed=False)
    assert picture.std() > 5
    assert boxes.shape == (0, 4)


def test_rendered_batches_mix_ears_with_scenery_and_repeat():
    batches = WheatBatches((), TEXTURES, 1, 12, mistaken=[PLAIN])
    batch, again = (batches(np.random.default_rng(3)) for _ in range(2))
    assert 0 < batch["boxes"].any((1, 2)).sum() < 12
    np.testing.assert_array_equal(batch["images"], again["images"])


def test_mining_keeps_the_scenery_that_looks_most_like_wheat():
    network = storage.load("wheat", SHIPPED_WEIGHTS)
    wheat, _ = side_views.side_view(np.random.default_rng(2), (), TEXTURES)
    textures = Textures([PLAIN, PLAIN, wheat], [PLAIN])

    def mean_best_logit(images):
        with torch.no_grad():
            return network(torch.from_numpy(np.stack(images))).objectness.amax(1).mean()

    ordinary = [scenery(np.random.default_rng(seed), textures) for seed in range(10)]
    assert mean_best_logit(mistaken_scenery(network, textures)) > mean_best_logit(ordinary) + 1


@pytest.mark.parametrize("angle", [0, 35, 90, 140])
def test_a_cut_out_stands_upright(angle):
    mask = cv2.ellipse(np.zeros((300, 300), np.uint8), (150, 140), (60, 12), angle, 0, 360, 1, -1)
    ear = cutouts.upright(PLAIN, mask)
    assert ear.shape == pytest.approx((124, 28, 4), abs=2)
    assert (ear[..., 3] > 127).sum() == pytest.approx(mask.sum(), rel=0.03)


def test_an_ear_seen_end_on_is_not_cut_out():
    blank = np.zeros((300, 300), np.uint8)
    assert cutouts.upright(PLAIN, blank) is None
    assert cutouts.upright(PLAIN, cv2.circle(blank, (150, 150), 20, 1, -1)) is None


def test_cut_outs_are_read_as_written_and_never_replaced(tmp_path):
    ear = draw_ear(np.random.default_rng(0))
    assert cutouts.write_cutouts([ear], tmp_path) == 1
    np.testing.assert_array_equal(cutouts.read_cutouts(tmp_path), [ear])
    with pytest.raises(UserError, match="already holds"):
        cutouts.write_cutouts([ear], tmp_path)
    cv2.imwrite(str(tmp_path / "photo.png"), PLAIN)
    with pytest.raises(UserError, match=r"photo\.png: not a cut-out"):
        cutouts.read_cutouts(tmp_path)
