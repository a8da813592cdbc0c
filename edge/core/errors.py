"""Faults that a user can mend, and how commands show them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from calibration.errors import CalibrationError


class UserError(Exception):
    """Its message is one line that names the file or setting and the cause."""


# What a command reports in one line. Anything else is a bug, and keeps its traceback.
EXPECTED_ERRORS = (UserError, CalibrationError, OSError)

MOST_SHOWN = 200


def describe(error: Exception) -> str:
    has_file = isinstance(error, OSError) and error.filename
    text = f"{error.filename}: {error.strerror}" if has_file else str(error)  # type: ignore[attr-defined]
    return text.encode(errors="backslashreplace").decode()  # a file's name may not be valid text


class Faults(list[str]):
    """Lets a batch go on past its bad files. They are raised together when its block ends."""

    def note(self, error: Exception) -> None:
        self.append(describe(error))

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except EXPECTED_ERRORS as error:
            self.note(error)

    def __enter__(self) -> "Faults":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self and (error is None or isinstance(error, EXPECTED_ERRORS)):
            more = [f"and {len(self) - MOST_SHOWN} more"] if len(self) > MOST_SHOWN else []
            last = [describe(error)] if error else []
            raise UserError("\nerror: ".join([*self[:MOST_SHOWN], *more, *last]))


def run_command(command: Callable[[], object]) -> None:
    try:
        command()
    except EXPECTED_ERRORS as error:
        sys.exit(f"error: {describe(error)}")
