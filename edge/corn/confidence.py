"""From evidence to probabilities: logistic models, fitted by `models.training.confidence`."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit

MODELS_PATH = Path(__file__).with_suffix(".json")
MODELS = json.loads(MODELS_PATH.read_text())
LIKELY_CONFIDENCE = 0.5  # more likely than not, so that counts are unbiased
SURE_CONFIDENCE = 0.7  # wrong is worse than missing, so a leaf that is less sure is not measured

Evidence = Mapping[str, float]


def probability(model: str, evidence: Evidence) -> float:
    """A clue that is absent, as the match between the eyes is for one camera, counts as usual."""
    fitted = MODELS[model]
    shifts = (
        weight * (evidence[name] - usual)
        for name, (usual, weight) in fitted["clues"].items()
        if name in evidence
    )
    return float(expit(fitted["bias"] + sum(shifts)))


def by_organ(clues: Mapping[str, np.ndarray]) -> list[dict[str, float]]:
    """From a column for each clue to a row for each organ."""
    return [
        dict(zip(clues, row, strict=True)) for row in np.column_stack([*clues.values()]).tolist()
    ]
