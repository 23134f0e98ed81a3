"""Numbers that stand for no value: NaN, infinity, and codes such as -999."""

import math
from collections import defaultdict

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading.marks import PADDING, without
from layerwise.tables.reading.numbers import parse_amount
from layerwise.tables.reading.options import Request, name_columns
from layerwise.tables.text import fold

_GLANCE = 1000  # rows, which clear most columns
_NINES = [10**digits - 1 for digits in range(3, 10)]
_USUAL_CODES = {*_NINES, *(-nines for nines in _NINES), -99, -200, -99.9, -999.9, -99.99, -32768}


def without_stated(column: pl.Series, missing: list[str]) -> pl.Series:
    """Null the cells that the user has named. As a number, -200 also matches -200.0."""
    if not missing:
        return column
    if column.dtype == pl.String:
        keys = set(map(fold, missing))
        levels = column.drop_nulls().unique()
        named = [level for level in levels if fold(level.strip(PADDING)) in keys]
        return without(column, column.is_in(named)) if named else column
    if column.dtype.is_numeric():
        amounts = (parse_amount(mark, ".") or parse_amount(mark, ",") for mark in missing)
        codes = [amount.value for amount in amounts if amount]
        return without(column, column.cast(pl.Float64).is_in(codes)) if codes else column
    return without(column, column.cast(pl.String).is_in(missing))


def screen(columns: list[pl.Series], request: Request) -> tuple[list[pl.Series], list[float]]:
    """Null what is not finite. Point out, and return, extremes that look like codes for missing."""
    infinite = []
    suspects = defaultdict(list)
    screened = []
    for column in columns:
        if column.dtype == pl.Float64 and not math.isfinite(column.sum()):
            if column.is_infinite().any():
                infinite.append(column.name)
            column = without(column, ~column.is_finite())
        if column.dtype.is_numeric():
            for code in _USUAL_CODES.intersection([column.min(), column.max()]):
                if _stands_apart(column, code):
                    suspects[code].append(column.name)
        screened.append(column)
    if infinite:
        note(request.about(f"infinite values in {name_columns(infinite)} were read as missing."))
    for code, names in suspects.items():
        if code in request.remembered.get("unstated_codes", ()):
            continue  # The model has learnt it as a number, so it must stay one.
        note(
            request.about(
                f"{code:.10g} in {name_columns(names)} looks like a code for a missing value, "
                f"but was read as a number; pass --missing={code:.10g} if it is one."
            )
        )
    return screened, sorted(suspects)


def _stands_apart(column: pl.Series, code: float) -> bool:
    if len(column) > _GLANCE and not _is_far(column.head(_GLANCE), code):
        return False
    return _is_far(column, code) and (code < 0 or (column == code).sum() > 1)


def _is_far(column: pl.Series, code: float) -> bool:
    return bool((column.filter(column != code) / code < 0.5).all())
