"""Engines on disk. A sidecar says what each was built from, on what, and that it was verified."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.core.files import write_atomically
from edge.inference.gpu import Platform
from edge.inference.runner import InferenceError

REBUILD = "run `python build_engines.py` with the same configuration"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def engine_path(graph: Path, folder: Path) -> Path:
    """The graph's hash is in the name, so new weights never meet an old engine."""
    return folder / f"{graph.stem}-{_digest(graph.read_bytes())[:12]}.engine"


def write(
    graph: Path, folder: Path, engine: bytes, platform: Platform, facts: dict[str, Any]
) -> Path:
    path = engine_path(graph, folder)
    hashes = {"onnx_sha256": _digest(graph.read_bytes()), "engine_sha256": _digest(engine)}
    sidecar = {"platform": asdict(platform), **hashes, **facts}
    write_atomically(path, engine)
    write_atomically(path.with_suffix(".json"), json.dumps(sidecar, indent=2).encode())
    return path


def read(graph: Path, folder: Path, platform: Platform) -> tuple[bytes, dict[str, Any]]:
    """The engine and its sidecar, if it is the very one that passed on this platform."""
    path = engine_path(graph, folder)
    try:
        sidecar = json.loads(path.with_suffix(".json").read_bytes())
        engine = path.read_bytes()
    except (FileNotFoundError, ValueError) as error:
        raise InferenceError(f"{path}: no verified engine; {REBUILD}") from error
    for key, current in asdict(platform).items():
        if (built := sidecar["platform"][key]) != current:
            raise InferenceError(f"{path}: built for {key} {built}, not {current}; {REBUILD}")
    if sidecar["engine_sha256"] != _digest(engine):
        raise InferenceError(f"{path}: changed since it was verified; {REBUILD}")
    return engine, sidecar
