"""Telling the user how a new table differs from training's, in one note per kind of change."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from layerwise.errors import note
from layerwise.network.parameters import Array
from layerwise.tables.columns import UNKNOWN, Column, as_text

ENOUGH_ROWS = 10
SAMPLE_ROWS = 2000
FAR = 3  # training ranges beyond the range, which even one row should not be


def note_drift(columns: Sequence[Column], values: Sequence[Array], table: pl.DataFrame) -> None:
    new, emptied, shifted = [], [], []
    for column, x, cells in zip(columns, values, table, strict=True):
        is_category = column.kind == "category"
        if not is_category:
            x = x[:: len(x) // SAMPLE_ROWS + 1] if cells.null_count() == 0 else x
            x = x[~np.isnan(x)]
        if len(cells) and (
            as_text(cells).null_count() == len(cells) if is_category else x.size == 0
        ):
            if column.missing_share ** len(cells) < 0.001:  # no run of bad luck
                emptied.append(repr(column.name))
        elif is_category:
            strangers = (
                as_text(cells).filter(x == UNKNOWN).drop_nulls() if UNKNOWN in x else cells[:0]
            )
            if len(strangers) > 2 * column.rare_share * len(cells):
                rows = f"{len(strangers):,} row{'s' * (len(strangers) > 1)}"
                new.append(f"{column.name!r} ({rows}, such as {strangers[0]!r})")
        elif column.kind == "number" and x.size and _has_shifted(column, x):
            shifted.append(
                f"{column.name!r} (median {np.median(x):.4g}, was {column.quantiles[2]:.4g})"
            )
    if new:
        note(f"New categories were treated as unknown in {_listed(new)}.")
    if emptied:
        note(f"There are no values in {_listed(emptied)}, unlike in training.")
    if shifted:
        note(f"Values are far from those in training in {_listed(shifted)}. Has the unit changed?")


def _has_shifted(column: Column, x: Array) -> bool:
    least, low, _, high, greatest = column.quantiles
    if x.size < ENOUGH_ROWS:
        margin = FAR * (greatest - least)
        return bool(x.min() > greatest + margin or x.max() < least - margin)
    ordered = np.sort(x)
    bottom, middle, top = (ordered[int(level * x.size)] for level in (0.1, 0.5, 0.9))
    # A change of unit moves the middle out of the range, or stretches or shrinks the whole.
    width, was = top - bottom, high - low
    shrunk = 0 < 20 * width < was and max(abs(bottom), abs(top)) * 20 < max(abs(low), abs(high))
    beyond = top > greatest + FAR * (greatest - least) or bottom < least - FAR * (greatest - least)
    return bool(not least <= middle <= greatest or shrunk or beyond)


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return f"column{'s' * (len(items) > 1)} {', '.join(items[:5])}{more}"
