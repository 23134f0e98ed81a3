"""The graph's inputs: what each must be, and how a table becomes them."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from layerwise.model import Model
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column, as_numbers, as_text
from layerwise.tables.encoding import Encoding

MATRIX = "X"
MEANINGS = {
    "number": "A number, with 12% as 0.12 and a duration in seconds. NaN if missing.",
    "boolean": "1 for true and 0 for false. NaN if missing.",
    "date": "Seconds since 1970-01-01 00:00 UTC; a time without a zone counts as UTC. "
    "NaN if missing.",
    "time": "Seconds since midnight. NaN if missing.",
    "category": "Text; the empty string if missing. Leading, trailing and repeated spaces and the "
    "case of A to Z are ignored. Other letters match as in training, or with the whole text in "
    "lower, upper, title or sentence case, composed or decomposed. 7 and 7.0 are the same level. "
    "Any other spelling is an unknown level, which is allowed.",
    "finite": "Finite numbers. There is no prediction for a row with NaN or infinity: its "
    "probabilities or values are NaN, and its label means nothing.",
}


class Port(NamedTuple):
    """One input of the graph, of shape (rows, width)."""

    name: str
    kind: str  # a key of MEANINGS
    dtype: np.dtype[Any]
    column: Column | None = None
    width: int = 1


def ports_of(model: Model) -> list[Port]:
    """Return an input for each column that is used, or one matrix for numbers without names."""
    inputs, double = model.inputs, np.dtype(np.float64)
    if not isinstance(inputs, Encoding):
        dtype = model.members[0].dtype
        if inputs.names is None:
            return [Port(MATRIX, "finite", dtype, width=inputs.n_columns)]
        return [Port(name, "finite", dtype) for name in _usable(inputs.names)]
    if takes_matrix(inputs):
        return [Port(MATRIX, "number", double, width=inputs.n_given)]
    names = _usable(tuple(column.name for column in inputs.used))
    return [
        Port(name, column.kind, np.dtype(object) if column.kind == "category" else double, column)
        for name, column in zip(names, inputs.used, strict=True)
    ]


def takes_matrix(encoding: Encoding) -> bool:
    return not encoding.named and all(c.kind in ("number", "boolean") for c in encoding.used)


def places_of_used(encoding: Encoding) -> list[int]:
    return [place for place, column in enumerate(encoding.columns) if column.features]


def feeds_for(model: Model, table: Any) -> dict[str, Array]:
    """Return the graph's inputs for any table that `predict` takes."""
    return feeds_from(model, used_part(model, table))


def used_part(model: Model, table: Any) -> pl.DataFrame | Array:
    inputs = model.inputs
    if not isinstance(inputs, Encoding):
        return inputs.encode(table)
    pairs = zip(inputs.used, inputs.select(table), strict=True)
    return pl.DataFrame({column.name: series for column, series in pairs})


def feeds_from(model: Model, rows: Any) -> dict[str, Array]:
    """`rows` are a plain network's matrix, or a frame of the used columns, whose text is kept."""
    inputs, ports = model.inputs, ports_of(model)
    if not isinstance(inputs, Encoding):
        parts = np.hsplit(rows.astype(ports[0].dtype), len(ports))
    elif takes_matrix(inputs):
        parts = [np.full((len(rows), inputs.n_given), np.nan)]
        parts[0][:, places_of_used(inputs)] = np.column_stack([as_numbers(x) for x in rows])
    else:
        parts = [_cells(port, series)[:, None] for port, series in zip(ports, rows, strict=True)]
    return {port.name: np.ascontiguousarray(part) for port, part in zip(ports, parts, strict=True)}


def _cells(port: Port, series: pl.Series) -> Array:
    if port.column is None or port.kind == "category":
        return as_text(series).fill_null("").to_numpy()
    return port.column.read(series)


def _usable(names: tuple[str, ...]) -> list[str]:
    """ONNX has no empty name."""
    spare = "_"
    while spare in names:
        spare += "_"
    return [name or spare for name in names]
