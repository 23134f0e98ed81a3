"""Columns from formats whose cells have types of their own."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import polars as pl

_EXACT_INTEGERS = 2**53
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def spell(cell: Any) -> str:
    """Write a cell as a CSV file would have it."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_INTEGERS:
        return str(int(cell))
    if isinstance(cell, str):
        # JSON can hold half of a surrogate pair, which is not text.
        return cell.encode(errors="replace").decode()
    return "" if cell is None else str(cell)


def to_column(name: str, cells: Sequence[Any]) -> pl.Series:
    """Keep fractions as numbers, since as text 1.234 is ambiguous. Spell out everything else."""
    filled = [cell for cell in cells if cell not in (None, "")]
    numeric = all(
        type(cell) is float or (type(cell) is int and abs(cell) < _EXACT_INTEGERS)
        for cell in filled
    )
    if numeric and not all(float(cell).is_integer() for cell in filled):
        return pl.Series(
            name, [None if cell == "" else cell for cell in cells], pl.Float64, strict=False
        )
    return pl.Series(name, [_spell_beside_text(cell) or None for cell in cells], pl.String)


def _spell_beside_text(cell: Any) -> str:
    """A fourth decimal keeps the number 1.234 from being taken for 1234."""
    text = spell(cell)
    return text + "0" if type(cell) is float and _LIKE_THOUSANDS.fullmatch(text) else text
