"""Rows to check an export on, made from what the model knows: it holds none of its own."""

import numpy as np
import polars as pl

from layerwise.export.text import marks_of, spellings_of
from layerwise.model import Model
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column
from layerwise.tables.encoding import Encoding
from layerwise.tables.features import Curve
from layerwise.tables.profiling import DAY

FEWEST_ROWS, MOST_CELLS = 256, 500_000
UNUSUAL_SHARE = 0.2  # of a column's numbers


def probes_for(model: Model) -> pl.DataFrame | Array:
    """Return a frame of the used columns, or a plain network's matrix."""
    random, inputs = np.random.default_rng(0), model.inputs
    if not isinstance(inputs, Encoding):
        rows = random.standard_normal((FEWEST_ROWS, inputs.n_columns))
        rows = rows if model.scaling is None else model.scaling.undo(rows)
        return rows.astype(model.members[0].dtype)
    texts = {c.name: _texts(inputs, c) for c in inputs.used if c.kind == "category"}
    enough = max(map(len, texts.values()), default=0)
    n_rows = max(FEWEST_ROWS, min(enough, MOST_CELLS // len(inputs.used)))
    columns = (
        texts[column.name].gather(np.resize(random.permutation(len(texts[column.name])), n_rows))
        if column.name in texts
        else _typed(column, _numbers(column, n_rows, random))
        for column in inputs.used
    )
    return pl.DataFrame({series.name: series for series in columns})


def _texts(encoding: Encoding, column: Column) -> pl.Series:
    known = spellings_of(column)
    varied = [f" {text.swapcase().replace(' ', '  ')} " for text in known[:50] if text.isascii()]
    unknown = [f"{text} unseen" for text in known[:5]]
    return pl.Series(column.name, [*known, *varied, *unknown, *marks_of(encoding), None])


def _numbers(column: Column, n_rows: int, random: np.random.Generator) -> Array:
    """Most follow the column's quantiles. The rest are missing, on an edge or out of range."""
    low, *_, high = column.quantiles
    usual = np.interp(random.random(n_rows), [0, 0.1, 0.5, 0.9, 1], column.quantiles)
    edges = [edge for f in column.features if isinstance(f, Curve) for edge in f.edges[::8]]
    unusual = [np.nan, np.nan, np.inf, low, high, low - (high - low), high + (high - low), *edges]
    return np.where(random.random(n_rows) < UNUSUAL_SHARE, random.choice(unusual, n_rows), usual)


def _typed(column: Column, numbers: Array) -> pl.Series:
    series = pl.Series(column.name, numbers)
    if column.kind == "date":
        return (series * 1e3).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    if column.kind == "time":
        return (series.clip(0, DAY - 1) * 1e9).cast(pl.Int64, strict=False).cast(pl.Time)
    return series
