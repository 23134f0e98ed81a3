"""What a model remembers of one column, and how it reads that column from a new table."""

import re
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import polars as pl
from msgspec import Meta, Struct

from layerwise.errors import InputError
from layerwise.formulas.ops import Value
from layerwise.network.parameters import Array
from layerwise.tables.features import AnyFeature, Dummies, FeatureOps, Gap, Lookup
from layerwise.tables.text import fold

Kind = Literal["number", "boolean", "category", "date", "time", "ignored"]
Share = Annotated[float, Meta(ge=0, le=1)]
UNKNOWN = 0  # the code of a level that training lacked, or had too rarely to learn
_WHOLE_FLOAT = re.compile(r"(?<=\d)\.0+$")


def level_key(text: str) -> str:
    """Categories match by value: "Basic" is "basic", and 1.0 is 1."""
    key = fold(text)
    return _WHOLE_FLOAT.sub("", key) if key.lstrip("-").replace(".", "", 1).isdecimal() else key


def as_text(column: pl.Series) -> pl.Series:
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def as_numbers(column: pl.Series) -> Array:
    """Return float64, with NaN for what is missing or infinite. Times are in seconds."""
    dtype = column.dtype
    if dtype == pl.Date:
        column = column.cast(pl.Int64) * 86_400
    elif dtype == pl.Datetime:
        column = column.dt.epoch("ms") / 1e3
    elif dtype == pl.Time:
        column = column.cast(pl.Int64) / 1e9
    elif dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    values = column.cast(pl.Float64).to_numpy()
    return np.where(np.isinf(values), np.nan, values) if dtype.is_float() else values


def suits(dtype: pl.DataType, kind: Kind) -> bool:
    """Tell whether `as_numbers` gives the values of that kind from this type."""
    if kind in ("number", "boolean"):
        return dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration)
    return (
        dtype == pl.Time if kind == "time" else kind == "date" and dtype in (pl.Date, pl.Datetime)
    )


class Column(Struct, frozen=True, dict=True):
    """Numbers and times become float64 values. Categories become codes, counted from 1."""

    name: str
    kind: Kind
    features: tuple[AnyFeature, ...] = ()
    reason: str = ""  # why it is ignored
    levels: tuple[str | None, ...] = ()  # as most often spelled; None stands for missing
    rare_share: Share = 0.0  # of training rows whose level is not among `levels`
    missing_share: Share = 0.0
    variety: Annotated[int, Meta(gt=0)] = 2  # distinct values in training
    quantiles: tuple[float, ...] = ()  # at 0, 10, 50, 90 and 100%; the median fills gaps
    sizes: tuple[float, float, float] | None = None  # of values other than 0, at 10, 50 and 90%

    def __post_init__(self) -> None:
        for feature in self.features:
            coded = isinstance(feature, Dummies | Lookup)
            if coded != (self.kind == "category") or not (coded or len(self.quantiles) == 5):
                raise ValueError(f"The features of column {self.name!r} do not suit its kind.")
            if isinstance(feature, Dummies) and len(feature.shares) != len(self.levels):
                raise ValueError(f"Column {self.name!r} does not have a flag for each level.")
            if isinstance(feature, Lookup) and feature.n_codes <= len(self.levels):
                raise ValueError(f"Column {self.name!r} does not have a code for each level.")
        if self.kind not in ("category", "ignored") and len(self.quantiles) != 5:
            raise ValueError(f"Column {self.name!r} lacks its quantiles.")

    @cached_property
    def codes(self) -> dict[str | float | None, int]:
        """Each level's code by its key and, where that is unambiguous, by its value as a number."""
        keys = [None if level is None else level_key(level) for level in self.levels]
        numbers = [_number(key) for key in keys]
        codes: dict[str | float | None, int] = {key: code for code, key in enumerate(keys, 1)}
        found = {number: code for code, number in enumerate(numbers, 1) if number is not None}
        return codes | found if len(found) == len(numbers) - numbers.count(None) else codes

    def read(self, column: pl.Series) -> Array:
        if self.kind == "category" and not (column.dtype.is_nested() or column.dtype == pl.Object):
            return self._read_levels(as_text(column))
        if suits(column.dtype, self.kind):
            return as_numbers(column)
        if (column.fill_nan(None) if column.dtype.is_float() else column).count():
            raise InputError(
                f"Column {self.name!r} was a {self.kind} in training, but now holds "
                f"{column.drop_nulls()[0]!r}."
            )
        return np.full(len(column), np.nan)

    def encode(self, ops: FeatureOps, x: Value) -> tuple[list[Value], list[Value]]:
        """Return the plain inputs, and the positions in learned tables, from values or codes."""
        filled = x if self.kind == "category" else ops.where(ops.is_nan(x), self.quantiles[2], x)
        plain, positions = [], []
        for feature in self.features:
            columns = feature.encode(ops, x if isinstance(feature, Gap) else filled)
            split = len(columns) - len(feature.knots)
            plain += columns[:split]
            positions += columns[split:]
        return plain, positions

    def _read_levels(self, text: pl.Series) -> Array:
        if len(text) < 50:  # quicker than a query
            return np.array([self._code(cell) for cell in text], float)
        spellings = text.unique()
        codes = [self._code(cell) for cell in spellings]
        return text.replace_strict(spellings, codes, return_dtype=pl.Float64).to_numpy()

    def _code(self, cell: str | None) -> int:
        key = (level_key(cell) or None) if cell else None
        if key in self.codes or (number := _number(key)) is None:
            return self.codes.get(key, UNKNOWN)
        return self.codes.get(number, UNKNOWN)


def _number(key: str | None) -> float | None:
    """A frame library may have turned "007" into 7, or true into 1."""
    if key in ("true", "false"):
        return float(key == "true")
    return float(key) if key and key.removeprefix("-").replace(".", "", 1).isdecimal() else None
