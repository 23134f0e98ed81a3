"""Tables from pandas, Polars, Arrow, NumPy or plain Python, as Polars frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from layerwise import limits
from layerwise.errors import InputError
from layerwise.tables.text import is_missing

_FOREIGN_TYPES = ("object", "complex", "period", "interval", "Sparse")  # pandas', not Polars'


def as_frame(data: Any) -> tuple[pl.DataFrame, bool]:
    """Return the frame, and whether its columns came with names. Others are "0", "1", ..."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "toarray"):
        raise InputError(
            "Sparse data is not supported here. MLPClassifier and MLPRegressor take it."
        )
    if hasattr(data, "iloc") and data.ndim == 2:
        names = [str(name) for name in data.columns]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"The table has two columns named {repeated!r}.")
        columns = [
            as_column(column, name) for name, (_, column) in zip(names, data.items(), strict=True)
        ]
        frame, named = pl.DataFrame(columns), all(isinstance(name, str) for name in data.columns)
    elif isinstance(data, pl.DataFrame) or hasattr(data, "column_names"):
        frame, named = pl.DataFrame(data), True
    elif isinstance(data, Mapping):
        frame, named = pl.DataFrame([as_column(v, str(name)) for name, v in data.items()]), True
    elif isinstance(data, list) and data and isinstance(data[0], Mapping):
        frame, named = pl.from_dicts(data, infer_schema_length=None), True
    else:
        frame, named = _from_array(data), False
    if frame.width > limits.MAX_COLUMNS:
        raise InputError(
            f"The table has {frame.width:,} columns; the limit is {limits.MAX_COLUMNS:,}."
        )
    return frame, named


def as_column(values: Any, name: str) -> pl.Series:
    """Return a Series in which whatever the source library means by missing is null."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "iloc"):
        if str(values.dtype) == "category":
            return as_column(values.astype(object), name).cast(pl.String).cast(pl.Categorical)
        if not str(values.dtype).startswith(_FOREIGN_TYPES):
            return pl.Series(name, values)
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported, in column {name!r}.")
    if array.dtype.kind != "O":
        return pl.Series(name, array)
    cells = [_plain(cell, name) for cell in array]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and not kinds <= {int, float}:
        return _as_text(name, cells)
    column = pl.Series(name, cells, strict=False)
    return _as_text(name, cells) if column.dtype == pl.Object else column


def _as_text(name: str, cells: list[Any]) -> pl.Series:
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _plain(cell: Any, name: str) -> Any:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, Mapping):
        raise TypeError(
            f"In column {name!r}, each argument must be a string or a number, not a dict."
        )
    if is_missing(cell):
        return None
    return cell.item() if isinstance(cell, np.generic) else cell


def _from_array(data: Any) -> pl.DataFrame:
    array = np.asarray(data, object if isinstance(data, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            f"Expected a table or a 2D array, got {array.ndim}D array instead. Reshape your data: "
            "array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row."
        )
    if array.shape[1] == 0:
        raise InputError(
            f"Found 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    names = [str(position) for position in range(array.shape[1])]
    if array.dtype.kind in "biuf" and array.dtype.isnative:
        return pl.from_numpy(array, names, orient="row")
    return pl.DataFrame(
        [as_column(column, name) for column, name in zip(array.T, names, strict=True)]
    )
