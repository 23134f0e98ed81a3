"""Whatever users pass as X and y, as arrays. Plain NumPy input skips scikit-learn's slow checks."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, column_or_1d

from layerwise.errors import InputError
from layerwise.model import Model
from layerwise.network.parameters import Array
from layerwise.tables.answers import checked_weights
from layerwise.tables.numeric import NumericInputs

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Given(NamedTuple):
    X: Any  # dense or CSR floats, which may not be finite
    columns: NumericInputs
    y: Array  # one dimension for a single target, and two for several
    weights: Array | None
    suffix: str  # of the arguments' names

    @classmethod
    def of(
        cls, X: Any, y: Any, weights: Any, model: Model | None, owner: object, suffix: str = ""
    ) -> "Given":
        """Check the arguments of a fit. A fitted model decides the columns and the precision."""
        X, columns = as_matrix(X, model.inputs if model else None, owner)
        X = X.astype(model.members[0].dtype, copy=False) if model else X
        n_rows = X.shape[0]
        return cls(
            X, columns, as_target(y, n_rows, owner), checked_weights(weights, n_rows), suffix
        )


def as_matrix(X: Any, fitted: Any, owner: object) -> tuple[Any, NumericInputs]:
    """Return a dense or CSR matrix of floats, which may not be finite, and its columns."""
    names = None
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS):
        X, names = NumericInputs.select(X, fitted)
        X = check_array(X, "csr", dtype=list(FLOATS), ensure_all_finite=False, input_name="X")
    if fitted is None:
        return X, NumericInputs(X.shape[1], names)
    if X.shape[1] != fitted.n_columns:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(owner).__name__} is expecting "
            f"{fitted.n_columns} features as input."
        )
    return X, fitted


def as_target(y: Any, n_rows: int | None, owner: object) -> Array:
    if y is None:
        name = type(owner).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    if y.dtype.kind == "c":
        raise InputError("Complex data not supported as a target.")
    if y.ndim != 1 and (y.ndim != 2 or y.shape[1] < 2):
        y = column_or_1d(y, warn=True)
    if n_rows not in (None, len(y)):
        raise InputError(
            f"Found input variables with inconsistent numbers of samples: {[n_rows, len(y)]}."
        )
    return y
