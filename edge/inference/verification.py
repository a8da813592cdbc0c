"""Compares an engine with ONNX Runtime on sample frames: FP16 can break a network silently."""

from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist

from edge import demo
from edge.capture.pictures import read_picture
from edge.capture.video import read_video
from edge.core.images import rescale
from edge.inference.networks import CORN, WHEAT, Network
from edge.inference.runner import Arrays, Runner
from edge.inference.stereo import stereo_inputs

MAX_DISAGREEMENT = 0.02  # the share of rows or pixels that may differ
SURE_SCORE, SCORE_TOLERANCE = 0.4, 0.05
BOX_TOLERANCE_PX, DISPARITY_TOLERANCE_PX = 1.0, 0.5
POINT_TOLERANCE = 0.25  # of the error that the network itself expects


def sample_inputs(network: Network) -> list[Arrays]:
    """Rendered frames, in two shapes."""
    if network is WHEAT:
        first, later = (frame.left for frame in islice(read_video(demo.WHEAT_VIDEO), 0, 31, 30))
        return [{"image": WHEAT.as_input(image)} for image in (first, np.tile(later, (2, 2, 1)))]
    left, right = np.hsplit(rescale(read_picture(demo.CORN_PICTURE), 0.5), 2)
    if network is CORN:
        return [{"image": CORN.as_input(image)} for image in (left, right[:, 256:640])]
    return [
        stereo_inputs(
            left[top : top + 384, 256 : 256 + width],
            right[top : top + 384, 256 - search : 256 + width],
        )
        for top, width, search in ((96, 448, 96), (128, 256, 64))
    ]


def _unmatched_share(rows: np.ndarray, others: np.ndarray, network: Network) -> float:
    """Of the sure rows. Their order may differ, since near-equal scores can swap places."""
    rows = rows[rows[:, 0] > SURE_SCORE]
    if not len(rows):
        return 0.0
    if network is WHEAT:
        gaps = cdist(rows[:, 1:], others[:, 1:], "chebyshev")
        partners, close = others[gaps.argmin(1)], gaps.min(1) < BOX_TOLERANCE_PX
    else:
        partners = others[cdist(rows[:, 2:8], others[:, 2:8]).argmin(1)]
        own, other = (votes[:, 8:].reshape(len(votes), -1, 3) for votes in (rows, partners))
        close = (np.abs(own - other).max(2) / own[..., 2]).mean(1) < POINT_TOLERANCE
    return float(1 - (close & (np.abs(rows[:, 0] - partners[:, 0]) < SCORE_TOLERANCE)).mean())


def _differing_share(name: str, expected: np.ndarray, found: np.ndarray, network: Network) -> float:
    if found.shape != expected.shape or not np.isfinite(found).all():
        return 1.0
    if name == "disparity":
        return float((np.abs(found - expected) > DISPARITY_TOLERANCE_PX).mean())
    if name == "ridges":
        on_ridge = np.maximum(found, expected) > SURE_SCORE
        return float(
            (np.abs(found - expected)[on_ridge] > SCORE_TOLERANCE).sum() / max(on_ridge.sum(), 1)
        )
    return max(
        _unmatched_share(expected, found, network), _unmatched_share(found, expected, network)
    )


def disagreement(network: Network, reference: Runner, candidate: Runner) -> float:
    """The worst share of any output that differs, over all samples."""
    shares = []
    for inputs in sample_inputs(network):
        found = candidate.run(inputs)
        shares += [
            _differing_share(name, own, found[name], network)
            for name, own in reference.run(inputs).items()
        ]
    return max(shares)
