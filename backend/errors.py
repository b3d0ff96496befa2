"""Errors that a user can act on, with a hint for each interface."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self

type Interface = Literal["cli", "web", "python"]


@dataclass(frozen=True)
class Hint:
    """The remedy for an error in the terms of each interface: an option, a control or a keyword argument."""

    cli: str = ""
    web: str = ""
    python: str = ""  # also for the HTTP API, whose parameters have the same names


class ClipJuryError(Exception):
    """The base class of the errors that the Python API raises."""

    def __init__(self, message: str, *, hint: Hint | None = None) -> None:
        super().__init__(message)
        self.hint = hint or Hint()

    @property
    def message(self) -> str:
        """The subject and the cause, in one line and without the hint."""
        return str(self.args[0])

    def format_message(self, interface: Interface) -> str:
        return f"{self.message} {getattr(self.hint, interface)}".rstrip()

    def with_prefix(self, prefix: str) -> Self:
        """Return a copy whose message starts with `prefix`, such as a file name. The type and the hint are kept."""
        error = copy.copy(self)
        error.args = (f"{prefix} {self.message}",)
        return error

    def __str__(self) -> str:
        return self.format_message("python")


class UserError(ClipJuryError):
    """An expected failure. Every interface shows its message without a traceback."""


class UnreadableVideoError(UserError):
    """One file cannot be decoded. A batch continues with the other files."""


class PermissionDeniedError(UserError):
    """The caller's role does not allow the action."""


class OverwriteError(UserError):
    """Writing the output would destroy an existing file's data."""


def get_first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


@contextmanager
def translate_os_errors() -> Iterator[None]:
    """Raise an `OSError`, such as a full disk or a read-only directory, as a `UserError` that names the path."""
    try:
        yield
    except OSError as error:
        location = f" at {error.filename}" if error.filename else ""
        raise UserError(f"{error.strerror or get_first_line(error)}{location}.") from error
