"""What layerwise raises, and how it tells the user about their data."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, column, row or parameter cannot be used. The message names it, in one line."""


class DivergenceError(ValueError):
    """Training blew up. The message names the epoch and the learning rate."""


class DataWarning(UserWarning):
    """Something about the data that the user should know, though the work went on."""


def note(message: str) -> None:
    """Warn in Python; the command prints the same message on standard error."""
    warnings.warn(message, DataWarning, stacklevel=2)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a mistyped name, or the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"Choose from {listed}{', ...' if len(by_folded) > 12 else '.'}"
