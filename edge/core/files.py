"""Reading files within limits, and writing them safely."""

import os
from pathlib import Path

from edge.core.errors import UserError


def check_size(path: Path, most_bytes: int) -> None:
    if path.stat().st_size > most_bytes:
        limit = f"{most_bytes // 10**6} MB" if most_bytes >= 10**6 else f"{most_bytes // 1000} kB"
        raise UserError(f"{path}: larger than the limit of {limit}")


def write_atomically(path: Path, content: bytes) -> None:
    """A crash or a power cut leaves the old file or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
