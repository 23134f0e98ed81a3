"""Columns from formats whose cells have types of their own."""

import re
from collections.abc import Sequence
from datetime import timedelta
from types import NoneType
from typing import Any

import polars as pl

EXACT_INTEGERS = 2**53
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def spell(cell: Any) -> str:
    """Write a cell as a CSV file would have it."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_INTEGERS:
        return str(int(cell))
    if isinstance(cell, str):
        # JSON can hold half of a surrogate pair, which is not text.
        return cell.encode(errors="replace").decode()
    return "" if cell is None else str(cell)


def to_column(name: str, cells: Sequence[Any]) -> pl.Series:
    """Keep fractions as numbers, since as text 1.234 is ambiguous. Spell out everything else."""
    cells = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, cells)) - {NoneType}
    whole = (cell for cell in cells if type(cell) is int) if int in kinds else ()
    if kinds <= {int, float} and max(map(abs, whole), default=0) < EXACT_INTEGERS:
        return from_numbers(pl.Series(name, cells, pl.Float64, strict=False))
    return pl.Series(name, [_spell_beside_text(cell) or None for cell in cells], pl.String)


def from_numbers(numbers: pl.Series) -> pl.Series:
    """Whole numbers are spelled out, and then read as they would be in a CSV file."""
    whole = (numbers == numbers.round()) & (numbers.abs() < EXACT_INTEGERS)
    return numbers.cast(pl.Int64).cast(pl.String) if whole.all() else numbers


def _spell_beside_text(cell: Any) -> str:
    """A fourth decimal keeps the number 1.234 from being taken for 1234."""
    text = spell(cell)
    return text + "0" if type(cell) is float and _LIKE_THOUSANDS.fullmatch(text) else text
