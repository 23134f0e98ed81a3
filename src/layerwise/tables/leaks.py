"""Pointing out a column that gives the target away."""

import numpy as np

from layerwise.errors import note, some_of
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column

SAMPLE_ROWS = 5000
FEWEST_ROWS = 30
MOST_CELLS = 1_000_000
SUSPICIOUS = 0.95  # the share of the target's variance that one column explains


def note_leaks(
    columns: list[Column],
    values: list[Array],
    targets: Array,
    classes: int,
    twins: Array | None = None,
) -> None:
    """`targets` is (rows, outputs), or (rows, 1) class numbers if `classes` is above 0.

    Rows that share a number in `twins` count once, since any column can find a row's own copy.
    """
    rows = np.arange(len(targets)) if twins is None else np.unique(twins, return_index=True)[1]
    if len(rows) < FEWEST_ROWS or len(columns) == 1:
        return
    rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    sampled = targets[rows].T
    answers = sampled.astype(np.intp) if classes else [_ranks(target) for target in sampled]
    leaking = []
    for column, x in zip(columns, values, strict=True):
        bins = _bins(x[rows], exact=column.kind == "category")
        if (bins.max() + 1) * classes <= MOST_CELLS and any(
            _explained(bins, answer, classes) > SUSPICIOUS for answer in answers
        ):
            leaking.append(repr(column.name))
    if leaking:
        note(
            f"{some_of(leaking, 5)} alone can predict the target almost exactly. If that is not "
            "known when you predict, leave it out (--ignore, or kinds={name: 'ignored'})."
        )


def _ranks(x: Array) -> Array:
    return np.sort(x).searchsorted(x).astype(float)


def _bins(x: Array, exact: bool) -> Array:
    n_bins = min(200, len(x) // 4)
    distinct, numbers = np.unique(x, return_inverse=True)
    if exact or len(distinct) <= n_bins:
        return numbers
    return (_ranks(numbers) * n_bins / len(x)).astype(np.intp)


def _explained(bins: Array, answer: Array, classes: int) -> float:
    """R² of predicting each row by the others in its bin. Classes count as one-hot vectors."""
    sizes = np.bincount(bins).astype(float)
    if classes:
        counts = np.bincount(bins * classes + answer, minlength=len(sizes) * classes)
        sums, squares = counts.reshape(-1, classes), sizes
    else:
        sums, squares = np.bincount(bins, answer)[:, None], np.bincount(bins, answer**2)
    total = squares.sum() - np.square(sums.sum(axis=0)).sum() / len(bins)
    shared = sizes > 1
    within = squares[shared] - np.square(sums[shared]).sum(axis=1) / sizes[shared]
    left_out = within @ np.square(sizes[shared] / (sizes[shared] - 1))
    return float(1 - left_out / total - (sizes == 1).sum() / len(bins)) if total > 0 else 0.0
