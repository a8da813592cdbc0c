"""Compares an engine with ONNX Runtime on sample frames: FP16 can break a network silently."""

import numpy as np
from scipy.spatial.distance import cdist

from edge import demo
from edge.capture.pictures import read_picture
from edge.capture.video import read_video
from edge.core.images import rescale
from edge.inference.networks import CORN, WHEAT, Network, Shapes
from edge.inference.runner import Arrays, InferenceError, Runner

MAX_DISAGREEMENT = 0.02  # the share of rows or pixels that may differ
SURE_SCORE, SCORE_TOLERANCE = 0.4, 0.05
BOX_TOLERANCE_PX, DISPARITY_TOLERANCE_PX = 1.0, 0.5
POINT_TOLERANCE = 0.25  # of the error that the network itself expects
# Weights from another field may be sure of nothing in a rendering; then their best are compared.
MIN_COMPARED = 50
SCENE_HEIGHT_PX = 540  # about what the pipelines shrink a frame to
# Height, width and search. No camera's frame has this shape, so it runs on the ranged profile.
ODD_SIZE_PX = (448, 384, 96)


def _scene(network: Network) -> list[np.ndarray]:
    """A rendered frame's eyes."""
    if network is WHEAT:
        picture = next(read_video(demo.WHEAT_720P_VIDEO)).left
    else:
        picture = read_picture(demo.CORN_PICTURE)
    return np.hsplit(rescale(picture, SCENE_HEIGHT_PX / len(picture)), 1 if network is WHEAT else 2)


def _cut(eyes: list[np.ndarray], shapes: Shapes) -> Arrays:
    """The middle of the scene, repeated where it is too small."""
    _, height, width, _ = next(iter(shapes.values()))
    bottom, right = (np.array(eyes[0].shape[:2]) + np.array([height, width])) // 2
    inputs = {}
    for index, (name, shape) in enumerate(shapes.items()):
        if name == "planes":
            inputs[name] = np.arange(shape[0], dtype=np.int32)
        else:
            # The right eye is wider by the search, which lies on its left.
            rows = eyes[index].take(np.arange(bottom - height, bottom), 0, mode="wrap")
            inputs[name] = rows.take(np.arange(right - shape[2], right), 1, mode="wrap")[None]
    return inputs


def sample_inputs(network: Network, static: Shapes | None = None) -> list[Arrays]:
    """One for an engine's ranged profile, and one for its `static` profile."""
    eyes = _scene(network)
    return [_cut(eyes, shapes) for shapes in (network.input_shapes(*ODD_SIZE_PX), static) if shapes]


def _telling(scores: np.ndarray) -> np.ndarray:
    """A mask of the sure scores, or of the best where too few are sure."""
    least = np.sort(scores, axis=None)[-MIN_COMPARED:][0]
    return (scores >= min(SURE_SCORE, least)) & (scores > 0)


def _unmatched_share(rows: np.ndarray, others: np.ndarray, network: Network) -> float:
    """Their order may differ, since near-equal scores can swap places."""
    rows = rows[_telling(rows[:, 0])]
    if not len(rows):
        return 1.0
    if network is CORN:
        partners = others[cdist(rows[:, 2:8], others[:, 2:8]).argmin(1)]
        points, twins = (votes[:, 8:].reshape(len(votes), -1, 3) for votes in (rows, partners))
        close = (np.abs(points - twins).max(2) / points[..., 2]).mean(1) < POINT_TOLERANCE
    else:
        gaps = cdist(rows[:, 1:], others[:, 1:], "chebyshev")
        partners, close = others[gaps.argmin(1)], gaps.min(1) < BOX_TOLERANCE_PX
    return float(1 - (close & (np.abs(rows[:, 0] - partners[:, 0]) < SCORE_TOLERANCE)).mean())


def _differing_share(name: str, expected: np.ndarray, found: np.ndarray, network: Network) -> float:
    if not np.isfinite(expected).all() or not np.ptp(expected, axis=0).any():
        raise InferenceError(
            f"the {network.name} weights give no usable {name} even on the CPU; train them again"
        )
    if found.shape != expected.shape or not np.isfinite(found).all():
        return 1.0
    if name == "disparity":
        return float((np.abs(found - expected) > DISPARITY_TOLERANCE_PX).mean())
    if name == "ridges":
        on_ridge = _telling(np.maximum(found, expected))
        return float((np.abs(found - expected)[on_ridge] > SCORE_TOLERANCE).mean())
    return max(
        _unmatched_share(expected, found, network), _unmatched_share(found, expected, network)
    )


def disagreement(
    network: Network, reference: Runner, candidate: Runner, static: Shapes | None = None
) -> float:
    """The worst share of any output that differs, over all samples."""
    shares = []
    for inputs in sample_inputs(network, static):
        found = candidate.run(inputs)
        shares += [
            _differing_share(name, expected, found[name], network)
            for name, expected in reference.run(inputs).items()
        ]
    return max(shares)
