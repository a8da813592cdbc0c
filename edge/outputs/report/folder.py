"""An output folder where old results never mix with new, and users' files are never lost."""

import json
import logging
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.core.errors import UserError
from edge.core.files import write_atomically

log = logging.getLogger(__name__)

MANIFEST = ".cropstand-results.json"


def _fingerprint(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def listed_results(out: Path) -> dict[Path, int]:
    """What an earlier run wrote here, with each file's checksum."""
    with suppress(FileNotFoundError, ValueError):
        listed = json.loads((out / MANIFEST).read_bytes())
        return {out / name: checksum for name, checksum in listed.items()}
    return {}


def _untouched_results(out: Path) -> list[Path]:
    return [
        path
        for path, checksum in listed_results(out).items()
        if path.is_file()
        and path.resolve().is_relative_to(out.resolve())
        and _fingerprint(path) == checksum
    ]


def _set_aside(path: Path) -> None:
    number = 1
    while (kept := path.with_name(f"{path.stem}.kept-{number}{path.suffix}")).exists():
        number += 1
    path.rename(kept)
    log.warning("%s is not ours or was edited, so it is kept as %s", path, kept.name)


@contextmanager
def results_folder(out: Path) -> Iterator[Path]:
    """Gives a folder to write into. Its files replace the last run's only if all goes well."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out}: not a folder")
    out.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".cropstand-", dir=out))
    try:
        yield staging
        written = {
            str(path.relative_to(staging)): _fingerprint(path)
            for path in staging.rglob("*")
            if path.is_file()
        }
        for path in _untouched_results(out):
            path.unlink()
            with suppress(OSError):  # at the first folder that is not empty
                for folder in path.relative_to(out).parents[:-1]:
                    (out / folder).rmdir()
        for name in written:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            if (out / name).exists():
                _set_aside(out / name)
            (staging / name).replace(out / name)
        write_atomically(out / MANIFEST, json.dumps(written).encode())
    finally:
        shutil.rmtree(staging)
