"""A read-only connection to a store, whether its daemon runs or not, and on a full disk."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from edge.store import layout

Result = TypeVar("Result")


class Reader:
    def __init__(self, path: Path) -> None:
        path.stat()
        self.path = path
        self._connect()

    def _last_writes(self) -> list[tuple[int, int]]:
        files = [path.stat() for path in (self.path, Path(f"{self.path}-wal")) if path.exists()]
        return [(file.st_mtime_ns, file.st_size) for file in files]

    def _connect(self) -> None:
        self._unguarded_since = None
        self._db = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
        try:
            self.version = layout.version_of(self._db, self.path)
        except sqlite3.OperationalError as error:
            self._db.close()
            if "locked" in str(error):
                raise
            self._unguarded_since = self._last_writes()
            self._db = layout.connect_on_full_disk(self.path)
            self.version = layout.version_of(self._db, self.path)

    def _is_overtaken(self) -> bool:
        return self._unguarded_since is not None and self._unguarded_since != self._last_writes()

    def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """On a full disk no lock holds a writer off, so work that one overtook is done again."""
        while True:
            try:
                result = work(self._db)
                if not self._is_overtaken():
                    return result
            except sqlite3.DatabaseError:
                if not self._is_overtaken():
                    raise
            self._db.close()
            self._connect()

    def rows(self, query: str, *values: object) -> list[tuple]:
        return self.read(lambda db: db.execute(query, values).fetchall())

    def close(self) -> None:
        self._db.close()
