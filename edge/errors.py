"""Faults that a user can mend, and how commands show them."""

import sys
from collections.abc import Callable

from calibration.errors import CalibrationError


class UserError(Exception):
    """Its message is one line that names the file or setting and the cause."""


# What a command reports in one line. Anything else is a bug, and keeps its traceback.
EXPECTED_ERRORS = (UserError, CalibrationError, OSError)


def describe(error: Exception) -> str:
    has_file = isinstance(error, OSError) and error.filename
    text = f"{error.filename}: {error.strerror}" if has_file else str(error)  # type: ignore[attr-defined]
    return text.encode(errors="backslashreplace").decode()  # a file's name may not be valid text


def run_command(command: Callable[[], object]) -> None:
    try:
        command()
    except EXPECTED_ERRORS as error:
        sys.exit(f"error: {describe(error)}")
