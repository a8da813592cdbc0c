"""What the stand's folders of pictures share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.core.files import write_atomically

log = logging.getLogger(__name__)


@contextmanager
def never_fatal(what: str, *errors: type[Exception]) -> Iterator[None]:
    """A picture that cannot be written must not cost a measurement."""
    expected: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except expected as error:
        log.warning("%s cannot be kept: %s", what, error)


def save(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
