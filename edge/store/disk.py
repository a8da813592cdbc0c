"""How large the store may grow on a disk that others also fill."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

HEADROOM_BYTES = 24_000_000  # for SQLite's log, which even deleting rows needs
LOG_BYTES = HEADROOM_BYTES // 3  # holds a window of 1,000 ears


def allocate(path: Path, size: int) -> None:
    """If there is room. What the file holds stays."""
    with suppress(OSError), path.open("ab") as file:
        os.posix_fallocate(file.fileno(), 0, size)


class Disk:
    """Holds some room back in a ballast file, and lets it go when the rest has been filled."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._ballast = directory, directory / "ballast"
        self.spare_bytes()

    def spare_bytes(self) -> int:
        """Beyond the headroom, so it may be negative."""
        free = shutil.disk_usage(self._directory).free
        if free < HEADROOM_BYTES / 4:
            self.release_ballast()
        elif free > 3 * HEADROOM_BYTES and not self._ballast.exists():
            allocate(self._ballast, HEADROOM_BYTES)
        return shutil.disk_usage(self._directory).free - HEADROOM_BYTES

    def release_ballast(self) -> None:
        self._ballast.unlink(missing_ok=True)
