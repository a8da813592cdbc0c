from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.choices import RunnerSettings
from edge.core.tiles import spans
from edge.inference.backends import open_runner
from edge.inference.networks import STEREO
from edge.inference.stereo import disparity_map
from models.scenes.backdrops import soil


@given(st.integers(1, 9000), st.sampled_from([(512, 64), (768, 160), (1280, 160)]))
def test_tiles_own_every_position_once_and_away_from_their_edges(size, limits):
    longest, overlap = limits
    tiles = spans(size, longest, overlap)
    assert (tiles[0].owned_from, tiles[-1].owned_to, tiles[-1].stop) == (0, size, size)
    assert all(0 < tile.stop - tile.start <= longest for tile in tiles)
    for before, after in pairwise(tiles):
        assert before.owned_to == after.owned_from
        assert (
            min(before.stop - before.owned_to, after.owned_from - after.start) >= overlap // 2 - 1
        )


@pytest.mark.parametrize(
    ("width", "height", "shift", "limit"),
    [(333, 101, 21, 80), (1100, 130, 47, 64), (900, 200, 260, 380)],
)
def test_disparity_has_the_right_scale_across_tiles_and_ranges(width, height, shift, limit):
    ground = soil(np.random.default_rng(2), (width + shift, height))
    found = disparity_map(
        open_runner(STEREO, RunnerSettings()), ground[:, :width], ground[:, shift:], limit
    )
    assert found.shape == (height, width)
    assert (np.abs(found[:, shift + 8 :] - shift) < 1).mean() > 0.95
