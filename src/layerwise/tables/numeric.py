"""The inputs of a plain network: columns of numbers, taken as they are."""

from typing import Any

import numpy as np
from msgspec import Struct

from layerwise.errors import InputError
from layerwise.network.parameters import Array
from layerwise.tables.matching import match_names


class NumericInputs(Struct, tag="numeric", frozen=True):
    n_columns: int
    names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.names is not None and len(self.names) != self.n_columns:
            raise InputError(f"There are {len(self.names)} names for {self.n_columns} columns.")

    @property
    def n_given(self) -> int:
        """How many columns the user hands over."""
        return self.n_columns

    @staticmethod
    def select(data: Any, fitted: "NumericInputs | None") -> tuple[Any, tuple[str, ...] | None]:
        """Return a frame's fitted columns, in order, and their names. Other data has no names."""
        found = tuple(getattr(data, "column_names", getattr(data, "columns", ())))
        if not found or not all(isinstance(name, str) for name in found):
            return data, None
        if fitted is None or fitted.names in (None, found):
            return data, found
        chosen = match_names(fitted.names or (), found)
        return data.select(chosen) if hasattr(type(data), "select") else data[chosen], fitted.names

    def encode(self, data: Any) -> Array:
        """Return a frame's or an array's numbers. The estimators have a quicker way."""
        chosen, _ = self.select(data, self)
        try:
            matrix = np.asarray(chosen, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"This model takes only numbers, but: {error}.") from error
        if matrix.ndim != 2 or matrix.shape[1] != self.n_columns:
            raise InputError(
                f"This model takes rows of {self.n_columns} numbers, not {matrix.shape}."
            )
        return matrix

    def name_of(self, column: int) -> str:
        return str(column) if self.names is None else repr(self.names[column])

    def refuse_non_finite(self, matrix: Any, called: str = "X") -> None:
        """Raise for the first value that is NaN or infinite, if there is one."""
        if isinstance(matrix, np.ndarray):
            rows, columns = np.nonzero(~np.isfinite(matrix))
        else:
            entries = matrix.tocoo()
            rows, columns = (index[~np.isfinite(entries.data)] for index in entries.coords)
        if rows.size:
            missing = np.isnan(matrix[rows[0], columns[0]])
            advice = " TabularClassifier and TabularRegressor accept missing values." * bool(
                missing
            )
            raise InputError(
                f"Input {called} contains {'NaN' if missing else 'infinity'} in row {rows[0]}, "
                f"column {self.name_of(columns[0])}.{advice}"
            )
