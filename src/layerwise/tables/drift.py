"""Telling the user how a new table differs from training's, in one note per kind of change."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from layerwise.errors import note, some_of
from layerwise.network.parameters import Array
from layerwise.tables.columns import UNKNOWN, Column, as_text

ENOUGH_ROWS = 10
SAMPLE_ROWS = 2000
FAR = 3  # training ranges beyond the range, which even one row should not be
OUTSIDE = 0.5  # the same for a third of many rows: next year is no surprise
RESCALED = 8  # times the usual size


def note_drift(columns: Sequence[Column], values: Sequence[Array], table: pl.DataFrame) -> None:
    new, emptied, shifted = [], [], []
    for column, x, cells in zip(columns, values, table, strict=True):
        if column.kind == "category":
            text = as_text(cells)
            is_empty = not text.count()
            strangers = text.filter(x == UNKNOWN).drop_nulls() if UNKNOWN in x else text.clear()
            if len(strangers) > 2 * column.rare_share * len(cells):
                rows = f"{len(strangers):,} row{'s' * (len(strangers) > 1)}"
                new.append(f"{column.name!r} ({rows}, such as {strangers[0]!r})")
        else:
            present = x[~np.isnan(x)]
            is_empty = not present.size
            sample = present[:: present.size // SAMPLE_ROWS + 1]
            if column.kind == "number" and sample.size and (change := _shift(column, sample)):
                shifted.append(f"{column.name!r} ({change})")
        if is_empty and column.missing_share ** len(cells) < 0.001:  # no run of bad luck
            emptied.append(repr(column.name))
    if new:
        note(f"New categories were treated as unknown in {_listed(new)}.")
    if emptied:
        note(f"There are no values in {_listed(emptied)}, unlike in training.")
    if shifted:
        note(f"Values are far from those in training in {_listed(shifted)}. Has the unit changed?")


def _shift(column: Column, x: Array) -> str | None:
    """Describe a change that chance cannot explain: a move out of the range, or of scale."""
    least, *_, greatest = column.quantiles
    margin = (FAR if x.size < ENOUGH_ROWS else OUTSIDE) * (greatest - least)
    if np.mean((x < least - margin) | (x > greatest + margin)) > 1 / 3:
        return f"{x.min():.4g} to {x.max():.4g}, was {least:.4g} to {greatest:.4g}"
    # Zeros are the same in any unit, and a long tail leaves room for cents within the range.
    sizes = np.abs(x[x != 0])
    if column.sizes and sizes.size >= ENOUGH_ROWS:
        small, usual, large = column.sizes
        lower, size, upper = np.quantile(sizes, [0.3, 0.5, 0.7])
        grown = lower > large and size > RESCALED * usual
        if grown or (upper < small and size * RESCALED < usual):
            return f"usual size {size:.4g}, was {usual:.4g}"
    return None


def _listed(items: Sequence[str]) -> str:
    return f"column{'s' * (len(items) > 1)} {some_of(items, 5)}"
