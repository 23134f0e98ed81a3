"""What layerwise raises, and how it tells the user about their data."""

import importlib
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from types import ModuleType

_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class InputError(ValueError):
    """A file, column, row or parameter cannot be used. The message names it, in one line."""


class DivergenceError(ValueError):
    """Training blew up. The message names the epoch and the learning rate."""


class MissingExtraError(ImportError):
    """An optional library is not installed. The message gives the command that installs it."""


class DataWarning(UserWarning):
    """Something about the data that the user should know, though the work went on."""


def note(message: str) -> None:
    """Warn in Python, at the user's own line. The command prints the message on standard error."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("layerwise."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Hold back this thread's notes, in the list that is yielded."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}. Install it with: pip install 'layerwise[{extra}]'"
        ) from error


def some_of(items: Sequence[str], most: int) -> str:
    """List the first items, and count the rest."""
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a mistyped name, or the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"Choose from {listed}{', ...' if len(by_folded) > 12 else '.'}"
