"""From a table to the rows of numbers that the networks take."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from layerwise import limits
from layerwise.errors import InputError
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column
from layerwise.tables.drift import note_drift
from layerwise.tables.features import NUMPY_FEATURES, Line
from layerwise.tables.frames import as_frame
from layerwise.tables.matching import match_names
from layerwise.tables.reading import Expected, as_kind, check_conventions, interpret_table

BLOCK_VALUES = 2**20  # encoded at a time, so that the transposing stays in the cache


class Encoding(Struct, tag="table", frozen=True, dict=True):
    """A row is every column's plain inputs, followed by every column's positions."""

    columns: tuple[Column, ...]
    named: bool = True
    conventions: dict[str, Any] = {}  # how the training file spelled numbers and dates
    # Its columns in order, with the target, for files with no header.
    file_kinds: dict[str, str] = {}
    image_shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_conventions(self.conventions)
        if len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("Two columns have the same name.")

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(column.name for column in self.columns) if self.named else None

    @property
    def n_given(self) -> int:
        return len(self.columns)

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.features]

    @cached_property
    def knots(self) -> tuple[int, ...]:
        return tuple(
            k for column in self.used for feature in column.features for k in feature.knots
        )

    @cached_property
    def owners(self) -> Array:
        """For each encoded column, the index in `used` of the column that it comes from."""
        features = [(index, f) for index, column in enumerate(self.used) for f in column.features]
        plain = [index for index, f in features for _ in range(f.width - len(f.knots))]
        return np.array(plain + [index for index, f in features for _ in f.knots], np.intp)

    @property
    def n_columns(self) -> int:
        return len(self.owners)

    @cached_property
    def is_pixels(self) -> bool:
        last = (column.features[-1] for column in self.used)
        return sum(isinstance(f, Line) and f.shared for f in last) > len(self.used) / 2

    @property
    def variety(self) -> float:
        """The log of how many different rows the columns could form, roughly."""
        return sum(math.log(column.variety) for column in self.used)

    def expected(self, target: str | None = None) -> Expected:
        kinds = self.file_kinds or {column.name: column.kind for column in self.columns}
        return Expected(kinds, target, self.conventions)

    def select(self, data: Any) -> pl.DataFrame:
        """Return the used columns under their training names, with text read as in training."""
        frame, named = as_frame(data)
        wanted = [column.name for column in self.used]
        by_position = not (named and self.named)
        if by_position and frame.width == self.n_given:
            own = (column.name for column in self.columns)
            frame = frame.rename(dict(zip(frame.columns, own, strict=True)))
        elif by_position and not (named and set(wanted) <= set(frame.columns)):
            raise InputError(
                f"X has {frame.width} features, but the model is expecting {self.n_given} "
                "features as input."
            )
        pairs = zip(match_names(wanted, frame.columns), self.used, strict=True)
        # A list: Polars would read a generator in chunks of 1,000 and stack them.
        table = pl.DataFrame([as_kind(frame[found], c.kind).alias(c.name) for found, c in pairs])
        return interpret_table(table, self.expected()).table if pl.String in table.dtypes else table

    def values(self, data: Any, notes: bool = True) -> list[Array]:
        """Return each used column as numbers or codes, noting how they differ from training's."""
        table = self.select(data)
        values = [column.read(series) for column, series in zip(self.used, table, strict=True)]
        if notes:
            note_drift(self.used, values, table)
        return values

    def encode(self, data: Any, notes: bool = True) -> Array:
        return self.encode_values(self.values(data, notes))

    def encode_values(self, values: list[Array]) -> Array:
        n_rows = len(values[0])
        limits.check_memory(4 * n_rows * self.n_columns, f"Encoding {n_rows:,} rows")
        rows = np.empty((n_rows, self.n_columns), np.float32)
        length = max(4096, BLOCK_VALUES // self.n_columns)
        for start in range(0, n_rows, length):
            block = slice(start, start + length)
            plain, positions = [], []
            for column, x in zip(self.used, values, strict=True):
                more_plain, more_positions = column.encode(NUMPY_FEATURES, x[block])
                plain += more_plain
                positions += more_positions
            rows[block] = np.array(plain + positions, np.float32).T
        return rows
