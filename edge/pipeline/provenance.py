"""What made a result, so that any number can be traced and made again."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from calibration.rig import StereoRig
from edge.inference.networks import Network

IN_3D, IN_PLANE = "3d", "picture_plane"


@dataclass(frozen=True)
class Provenance:
    version: str | None = None
    weights: str | None = None
    calibration: str | None = None
    measured_in: str | None = None


PROVENANCE_FIELDS = tuple(field.name for field in fields(Provenance))


def _fingerprint(name: str, content: bytes) -> str:
    # The name also keeps a spreadsheet from reading 1234e567 as a number.
    return f"{name}:{hashlib.sha256(content).hexdigest()[:8]}"


def weights_id(networks: Iterable[Network], folder: Path | None) -> str:
    return "+".join(
        _fingerprint(network.name, network.graph_path(folder).read_bytes()) for network in networks
    )


def calibration_id(rig: StereoRig | None) -> str | None:
    """Of the numbers, whichever file or SDK they came from."""
    if rig is None:
        return None
    lenses = (part for lens in (rig.left, rig.right) for part in (lens.matrix, lens.distortion))
    parts = (np.array(rig.size), *lenses, rig.rotation, rig.translation_mm)
    return _fingerprint("rig", np.concatenate([np.ravel(part) for part in parts]).tobytes())
