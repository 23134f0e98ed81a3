"""How people write that a cell has no value."""

import re
from dataclasses import dataclass

import polars as pl

from layerwise.tables.text import fold

# Unicode's spaces, with the invisible padding that exports and web pages leave.
PADDING = (
    " \t\n\r\v\f\0\x1a\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
    "\u2009\u200a\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)

# In a column of text the case matters: Na is sodium, and Nan is a name.
IN_TEXT = (
    *("", "?", "-", "--", "–", "—", "NA", "N/A", "n/a", "N/a", "<NA>", "NaN", "nan", "NaT"),
    *("NULL", "null", "\\N", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
_AMONG_VALUES = frozenset(map(fold, IN_TEXT)) | {
    *("none", "nil", "missing", "unknown", "n.a.", "n.a", "n.d.", "k.a.", "#nv", "(null)"),
    *(".", "..", "...", "---", "??", "*", "_", "(blank)"),
}


def is_mark(cell: str) -> bool:
    """Tell whether a cell among numbers, dates or truth values stands for a missing one."""
    return fold(cell.strip(PADDING)) in _AMONG_VALUES


def real_categories(column: pl.Series) -> tuple[str, ...]:
    """Return the marks that are categories here: - beside +, and NA among codes like EU."""
    levels = set(column.str.strip_chars(PADDING).drop_nulls().unique().head(1000))
    others = levels.difference(IN_TEXT)
    signs = any(not level.strip("+") for level in others)
    codes = any(len(level) == 2 or level in ("EMEA", "APAC") for level in others) and all(
        re.fullmatch("[A-Z]{2,5}", level) for level in others
    )
    real = {"-": signs, "--": signs, "NA": codes and not others & {"YES", "OK"}}
    return tuple(mark for mark in real if real[mark] and mark in levels)


@dataclass(frozen=True)
class Text:
    """Text as typed, less its padding. Missing marks become null, except those in `kept`."""

    kept: tuple[str, ...] = ()

    def apply(self, column: pl.Series) -> pl.Series:
        cells = column.str.strip_chars(PADDING)
        return without(cells, cells.is_in([mark for mark in IN_TEXT if mark not in self.kept]))


def without(column: pl.Series, unwanted: pl.Series) -> pl.Series:
    """Return the column with null wherever `unwanted` is true."""
    return column.set(unwanted.fill_null(False), None) if unwanted.any() else column


def already_tidy(columns: list[pl.Series]) -> set[str]:
    """Name the columns whose few levels need no tidying, which costs far less than doing it."""
    few = [column for column in columns if column.head(1000).n_unique() <= 200]
    if not few:
        return set()
    # One query, so that Polars shares the columns among its threads.
    found = pl.DataFrame(few).select(pl.all().unique().drop_nulls().implode())
    return {
        column.name
        for column, (levels,) in zip(few, found, strict=True)
        if len(levels) <= 1000
        and not any(level in IN_TEXT or level != level.strip(PADDING) for level in levels)
    }
