"""Cutting a sheet of cells down to its table: no empty rows, junk columns, totals or footnotes."""

import math
import re

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading import names
from layerwise.tables.reading.layout import Layout
from layerwise.tables.reading.marks import PADDING, is_mark
from layerwise.tables.reading.numbers import DECIMAL_MARKS, Numbers
from layerwise.tables.reading.options import Request, quote
from layerwise.tables.reading.survey import is_value
from layerwise.tables.text import fold

_TOTAL = re.compile(
    r"(grand |sub)?totals?:?|sum|summe|gesamt|totale|합계|총계|合计|合計|总计|итого"
)
_MOST_FOOTER_ROWS = 10


def trim(cells: pl.DataFrame, layout: Layout, request: Request) -> pl.DataFrame:
    """Return the data rows under their final names."""
    for remark in layout.remarks:
        note(request.about(remark))
    cells = _without_empty_rows(cells, request)
    if not cells.height:
        raise request.refusal("it has a header but no rows of data.")
    if layout.header:
        cells = _without_repeated_header(cells, layout.header, request)
    cells = _without_footer(cells, request) if request.has_end else cells
    columns = cells.get_columns()
    if layout.header is None:
        n_filled = len(columns)
        while n_filled > 1 and _is_junk(columns[n_filled - 1]):
            n_filled -= 1
        named = list(zip(names.by_position(len(columns), n_filled, request), columns, strict=False))
    else:
        known = request.expected.kinds if request.expected else {}
        final = names.from_header(layout.header, request)
        named = [
            (name, column)
            for name, given, column in zip(final, layout.header, columns, strict=True)
            if name in known or not (names.is_blank(given) and _is_junk(column))
        ]
    return pl.DataFrame([column.alias(name) for name, column in named])


def _is_junk(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return not column.count()
    return bool((column.str.strip_chars(PADDING + ",;") == "").all())


def _without_empty_rows(cells: pl.DataFrame, request: Request) -> pl.DataFrame:
    columns = sorted(cells, key=lambda column: (column.dtype == pl.String, column.null_count()))
    empty = None
    for column in columns:
        blank = column.is_null()
        if column.dtype == pl.String:
            blank |= column.str.strip_chars(PADDING + ",;") == ""
        empty = blank if empty is None else empty & blank
        if not empty.any():
            return cells
    assert empty is not None
    kept = cells.filter(~empty)
    lined_up = request.expected and request.keeps_rows
    if lined_up and (within := empty.head(kept.height).arg_true()).len():
        note(request.about(f"empty rows were left out, the first after data row {within[0]}."))
    return kept


def _without_repeated_header(
    cells: pl.DataFrame, header: list[str], request: Request
) -> pl.DataFrame:
    """Files that were joined end to end keep a header each."""
    pairs = [(column, name) for column, name in zip(cells, header, strict=True) if name]
    if len(pairs) < 2 or any(column.dtype != pl.String for column, _ in pairs):
        return cells
    repeats = pl.repeat(True, cells.height, eager=True)
    for column, name in pairs:
        repeats &= column.str.strip_chars(PADDING).eq_missing(name)
        if not repeats.any():
            return cells
    if repeats.all():
        raise request.refusal("it has a header but no rows of data.")
    row = repeats.arg_true()[0] + 1
    return _leave_out(cells, cells.filter(~repeats), f"data row {row} repeats the header", request)


def _without_footer(cells: pl.DataFrame, request: Request) -> pl.DataFrame:
    height = cells.height
    while height > max(2, cells.height - _MOST_FOOTER_ROWS) and _is_remark(cells.head(height)):
        height -= 1
    if height > 2 and _is_total(cells.head(height)):
        height -= 1
    if height == cells.height:
        return cells
    first = next(str(cell) for cell in cells.row(height) if cell not in (None, ""))
    reason = f"the end, from data row {height + 1} ({quote(first)}), looks like a total or footnote"
    return _leave_out(cells, cells.head(height), reason, request)


def _leave_out(
    cells: pl.DataFrame, kept: pl.DataFrame, reason: str, request: Request
) -> pl.DataFrame:
    """Predictions must line up with the rows of their file, so there the rows stay."""
    stay = request.expected and request.keeps_rows
    note(request.about(f"{reason}, {'but was kept' if stay else 'and was left out'}."))
    return cells if stay else kept


def _is_remark(cells: pl.DataFrame) -> bool:
    """Tell whether the last row is a lone text, in a table whose rows are otherwise filled."""
    first, *others = cells.row(-1)
    if not others or any(cell not in (None, "") for cell in others) or not isinstance(first, str):
        return False
    if is_value(first) or is_mark(first):
        return False
    under_values = is_value(cells.item(0, 0) or "")
    return under_values or first.startswith(("#", "*", "`")) or (len(others) > 1 and ":" in first)


def _is_total(cells: pl.DataFrame) -> bool:
    """Tell whether the last row is called a total, alone in its column, or adds up like one."""
    last = cells.row(-1)
    for column, cell in zip(cells, last[:3], strict=False):
        if isinstance(cell, str) and _TOTAL.fullmatch(fold(cell)):
            return (column == cell).sum() == 1
    return last[0] in (None, "") and cells.height > 4 and sum(map(_adds_up, cells[:, :20])) > 1


def _adds_up(column: pl.Series) -> bool:
    readings = [column]
    if column.dtype == pl.String:
        readings = [
            Numbers(mark).apply(column) for mark in DECIMAL_MARKS if is_value(column[-1] or "")
        ]
    return any(
        values.dtype.is_numeric()
        and (values != 0).sum() > 3
        and math.isclose(values.head(-1).sum(), values[-1] or math.nan, rel_tol=1e-6)
        for values in readings
    )
