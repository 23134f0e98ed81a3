"""A table as parts, each of which can be read anywhere and in any order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import polars as pl

from layerwise.errors import note

_PARTICULARS = re.compile(r" \([^()]*\)|(?<![\w'])[\d,.]*\d|s\b| that (?:is|are)")


class Batch(NamedTuple):
    table: pl.DataFrame
    notes: list[str]


class Part(Protocol):
    def batches(self) -> Iterator[Batch]: ...


class Notes:
    """Gives each kind of note once, however many batches it comes up in."""

    def __init__(self, general: Iterable[str] = ()) -> None:
        self._first = {_kind(message): message for message in general}
        self._batches: Counter[str] = Counter()
        self._n_rows = 0

    def add(self, n_rows: int, messages: Iterable[str]) -> None:
        """Take the next batch's notes, whose counts and row numbers are its own."""
        for message in messages:
            if not self._batches[kind := _kind(message)]:
                span = f"rows {self._n_rows + 1:,} to {self._n_rows + n_rows:,}"
                self._first[kind] = f"{shifted(message, 'data row', self._n_rows)} Seen in {span}."
            self._batches[kind] += 1
        self._n_rows += n_rows

    def give(self) -> None:
        for kind, message in self._first.items():
            note(f"{message[:-1]}, and in later ones." if self._batches[kind] > 1 else message)


def shifted(message: str, unit: str, by: int) -> str:
    """Renumber the lines or rows in a message about a piece of a file."""
    return re.sub(rf"(?<=\b{unit} )\d+", lambda number: str(int(number[0]) + by), message)


def joined(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One batch may have whole numbers where another has fractions, or nothing at all."""
    return pl.concat(tables, how="diagonal_relaxed", rechunk=True)


def _kind(message: str) -> str:
    return _PARTICULARS.sub("", re.sub(r"^.*?: | Seen in .*$", "", message))
