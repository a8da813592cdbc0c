import numpy as np

from edge.wheat.detecting.boxes import merge_rows


def test_an_ear_that_every_pass_finds_outranks_a_surer_box_from_one():
    agreed = [[0.6, 10 + shift, 10, 40 + shift, 90] for shift in (-1, 0, 1)]
    ears = merge_rows(np.array([[0.65, 200, 10, 230, 90], *agreed]), 0.1, passes=3)
    np.testing.assert_allclose(ears.corners, [[10, 10, 40, 90], [200, 10, 230, 90]])
    np.testing.assert_allclose(ears.scores[0], 0.6)


def test_crossing_ears_are_both_kept():
    ears = merge_rows(np.array([[0.8, 0, 0, 40, 80], [0.7, 18, 0, 58, 80]]), 0.4)
    assert len(ears) == 2
