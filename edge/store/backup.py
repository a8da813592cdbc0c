"""A whole copy of a store in one file, taken while its daemon runs."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from edge.core.errors import UserError
from edge.store.archive import open_archive

# More than a season's messages. The stand goes on using numbers after the copy is taken, and
# subscribers would drop as repeats what a restored copy sent under the same ones.
SKIPPED_SEQUENCES = 1_000_000


def back_up(directory: Path, target: Path) -> int:
    """Gives the number of messages copied. The target appears only once it is complete."""
    if target.exists():
        raise UserError(f"{target}: already exists; a backup replaces nothing, so name another")
    partial = target.absolute().with_name(f".{target.name}.partial")

    def copy(db: sqlite3.Connection) -> None:
        partial.unlink(missing_ok=True)
        db.execute("VACUUM INTO ?", (str(partial),))

    with open_archive(directory) as archive:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            archive.reader.read(copy)
            with closing(sqlite3.connect(partial)) as db, db:
                skip = "UPDATE state SET value = value + ? WHERE key = 'sequence'"
                db.execute(skip, (SKIPPED_SEQUENCES,))
                (messages,) = db.execute("SELECT count(*) FROM messages").fetchone()
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            partial.rename(target)
        except sqlite3.OperationalError as error:
            raise UserError(f"{target}: {error}") from error
        finally:
            partial.unlink(missing_ok=True)
    return messages
