"""A table as explanations see it: encoded for the networks, yet still in its original columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from layerwise import limits
from layerwise.errors import InputError, suggestion
from layerwise.model import Model
from layerwise.model.description import spelled
from layerwise.network.parameters import Array
from layerwise.tables.columns import UNKNOWN, Column
from layerwise.tables.encoding import Encoding
from layerwise.tables.frames import as_frame
from layerwise.tables.text import fold


@dataclass(frozen=True)
class Rows:
    encoded: Array
    values: list[Array]  # of each used column: numbers, or the codes of categories

    @classmethod
    def read(cls, model: Model, table: Any, most: int | None = None) -> Self:
        """Read all of a table, or an even sample of at most `most` rows."""
        inputs, table = model.inputs, indexable(model, table)
        if not table.shape[0]:
            raise InputError("The table has no rows.")
        if most is not None and table.shape[0] > most:
            table = table[sample_of(table.shape[0], most)]
        if isinstance(inputs, Encoding):
            return cls.from_values(model, inputs.values(table))
        if hasattr(table, "toarray"):
            limits.check_memory(8 * table.shape[0] * table.shape[1], "Explaining sparse rows")
            table = table.toarray()
        matrix = inputs.encode(table)
        inputs.refuse_non_finite(matrix)
        return cls(matrix.astype(model.members[0].dtype, copy=False), list(matrix.T))

    @classmethod
    def from_values(cls, model: Model, values: list[Array]) -> Self:
        if isinstance(model.inputs, Encoding):
            return cls(model.inputs.encode_values(values), values)
        return cls(np.column_stack(values).astype(model.members[0].dtype), values)

    def __len__(self) -> int:
        return len(self.encoded)

    def take(self, rows: Any) -> Self:
        return type(self)(self.encoded[rows], [column[rows] for column in self.values])

    def sample(self, most: int, seed: int = 0) -> Self:
        return self.take(sample_of(len(self), most, seed))


def indexable(model: Model, table: Any) -> Any:
    """Return the table in a form whose rows can be picked by number."""
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return table
    if hasattr(table, "tocsr") and not isinstance(model.inputs, Encoding):
        return table.tocsr()
    frame, named = as_frame(table)
    return frame if named else np.asarray(table, object)


def sample_of(n_rows: int, most: int, seed: int = 0) -> Array:
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def all_names(model: Model) -> list[str]:
    return list(model.inputs.names or map(str, range(model.inputs.n_given)))


def used_columns(model: Model) -> list[Column]:
    if isinstance(model.inputs, Encoding):
        return model.inputs.used
    unknown = (np.nan,) * 5  # a plain network keeps no quantiles
    return [Column(name, "number", quantiles=unknown) for name in all_names(model)]


def used_places(model: Model) -> Array:
    """Where each used column is among all that the user hands over."""
    if isinstance(model.inputs, Encoding):
        return np.flatnonzero([bool(column.features) for column in model.inputs.columns])
    return np.arange(model.inputs.n_given)


def owners(model: Model) -> Array:
    """The used column that each encoded column comes from."""
    inputs = model.inputs
    return inputs.owners if isinstance(inputs, Encoding) else np.arange(inputs.n_columns)


def find_column(model: Model, column: str | int) -> int:
    """Return the index among the used columns, from a name or a position among all."""
    names = all_names(model)
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        column = names[column]
    found = [n for n in names if n == column] or [n for n in names if fold(n) == fold(str(column))]
    if not found:
        raise InputError(f"The model has no column {column!r}. {suggestion(str(column), names)}")
    used = [each.name for each in used_columns(model)]
    if found[0] not in used:
        raise InputError(f"Column {found[0]!r} was set aside in training, so it has no effect.")
    return used.index(found[0])


def spell(column: Column, value: float) -> str:
    """Write a number or a code as the user knows it."""
    if column.kind == "category":
        return "(other)" if value == UNKNOWN else column.levels[int(value) - 1] or "(missing)"
    if np.isnan(value):
        return "(missing)"
    if column.kind == "boolean":
        return "true" if value else "false"
    return spelled(value, column.kind)
