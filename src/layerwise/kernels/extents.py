"""How large each column's values are, found at the speed of memory."""

from typing import Any, NamedTuple

import numpy as np

from layerwise.kernels import compilation
from layerwise.kernels.binding import for_reading
from layerwise.kernels.threads import allowed_threads, run_all
from layerwise.network.parameters import Array, aligned_zeros, padded

PIECE_VALUES = 1_000_000


class Extents(NamedTuple):
    least: Array
    greatest: Array
    mean_square: Array  # not finite if any value is not


def extents_of(matrix: Any, n_jobs: int | None = None) -> Extents:
    n_rows, n_columns = matrix.shape
    if not isinstance(matrix, np.ndarray):
        least, greatest = np.zeros((2, n_columns), matrix.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            np.minimum.at(least, matrix.indices, matrix.data)
            np.maximum.at(greatest, matrix.indices, matrix.data)
            squares = np.bincount(matrix.indices, np.square(matrix.data, dtype=float), n_columns)
        return Extents(least, greatest, squares / n_rows)

    summarise = compilation.entries(matrix.dtype).summarise
    length = max(1000, PIECE_VALUES // n_columns)

    def summary_from(start: int) -> Array:
        summary = aligned_zeros(3 * padded(n_columns), matrix.dtype).reshape(3, -1)
        summary[:2, :n_columns] = matrix[start]
        summarise(for_reading(matrix[start : start + length], matrix.dtype), summary)
        return summary[:, :n_columns]

    parts = np.array(run_all(summary_from, range(0, n_rows, length), allowed_threads(n_jobs)))
    return Extents(parts[:, 0].min(0), parts[:, 1].max(0), parts[:, 2].sum(0, float) / n_rows)
