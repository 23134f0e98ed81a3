"""Labels and row weights, checked and turned into numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from layerwise import limits
from layerwise.errors import InputError
from layerwise.network.parameters import Array
from layerwise.settings import LARGEST
from layerwise.tables.text import is_missing

NUMBER_TYPES = (int, float, np.integer, np.floating)


def distinct_labels(labels: Array) -> Array:
    """Return the sorted classes of a one-dimensional array, refusing what cannot be a class."""
    if labels.dtype.kind == "O":
        distinct = list(dict.fromkeys(labels.tolist()))
        is_text = [isinstance(label, str) for label in distinct]
        if all(is_text):
            return _few_enough(np.array(sorted(distinct), object))
        for row, label in enumerate(labels):
            if is_missing(label):
                raise InputError(f"The label in row {row} is missing ({label}).")
        if any(is_text):
            raise InputError(f"Unknown label type: text mixed with other values, {distinct[:6]}.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "mM" and (missing := np.isnat(labels)).any():
        raise InputError(f"The label in row {missing.argmax()} is missing (NaT).")
    if labels.dtype.kind == "f":
        refuse_non_finite_target(labels)
        if (fractional := labels != np.round(labels)).any():
            raise InputError(
                f"Unknown label type: continuous. Row {fractional.argmax()} has "
                f"{labels[fractional.argmax()]}, and a classifier needs classes. Use a regressor."
            )
    return _few_enough(np.unique(labels))


def _few_enough(classes: Array) -> Array:
    if len(classes) > limits.MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes, and the limit is {limits.MAX_CLASSES:,}."
        )
    return classes


def class_numbers(labels: Array, classes: Array) -> Array:
    """Return each label's place in the sorted classes, or -1 for one that is not there."""
    if "O" in (labels.dtype.kind, classes.dtype.kind):
        places = {label: place for place, label in enumerate(classes.tolist())}
        return np.fromiter(
            (places.get(label, -1) for label in labels.tolist()), np.intp, len(labels)
        )
    found = np.minimum(classes.searchsorted(labels), len(classes) - 1)
    return np.where(classes[found] == labels, found, -1)


def numeric_target(y: Array) -> Array:
    """Return a regression target as (rows, targets) finite floats."""
    try:
        values = y.astype(float, copy=False).reshape(len(y), -1)
    except (TypeError, ValueError) as error:
        raise InputError(f"A regressor needs numbers as y, but: {error}.") from error
    refuse_non_finite_target(values)
    return values


def refuse_non_finite_target(values: Array) -> None:
    if not (finite := np.isfinite(values)).all():
        row = np.argwhere(~finite)[0][0]
        what = "NaN" if np.isnan(values[row]).any() else "infinity"
        raise InputError(f"Input y contains {what} in row {row}.")


def checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if (given := np.asarray(sample_weight)).dtype.kind == "M":
        raise InputError("Row weights must be numbers, not dates.")
    try:
        weights = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Row weights must be numbers, but: {error}.") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"Row weights cannot be negative, NaN or infinite, but sample_weight is "
            f"{weights[bad.argmax()]} in row {bad.argmax()}."
        )
    if not weights.any():
        raise InputError("Every row weight is zero: sample_weight needs a non-zero value.")
    return weights


def with_class_weights(
    weights: Array | None, class_weight: Any, numbers: Array, classes: Array
) -> Array | None:
    """Multiply row weights by those of their classes: "balanced", or a mapping from labels."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, Mapping):
        known = classes.tolist()
        strays = [label for label in class_weight if label not in known]
        # A fold of a cross-validation may lack a class, and then every class here has a weight.
        if strays and not all(label in class_weight for label in known):
            raise InputError(f"class_weight names {strays[0]!r}, which is not in {known[:12]}.")
        given = [class_weight.get(label, 1) for label in known]
        if not all(isinstance(x, NUMBER_TYPES) and 0 <= x < LARGEST for x in given):
            raise InputError(f"class_weight needs numbers from 0 up, not {class_weight}.")
        by_class = np.array(given, float)
    else:
        totals = np.bincount(numbers, weights, len(classes))
        by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    return checked_weights(by_class[numbers] * (1 if weights is None else weights), len(numbers))
