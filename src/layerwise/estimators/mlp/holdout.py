"""Setting rows aside for early stopping."""

import numpy as np
from sklearn.model_selection import train_test_split

from layerwise.errors import InputError
from layerwise.network.parameters import Array


def hold_out(
    n_rows: int, fraction: float, classes: Array | None, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Return the rows to train on and those to validate on. `classes` numbers each row's class.

    The split is scikit-learn's, except that no class is left without a row to train on.
    """
    n_held = int(np.ceil(fraction * n_rows))
    n_held += n_held == 1 and n_rows > 3  # one row can give no R²
    if not 2 <= n_held < n_rows:
        raise InputError(
            f"The validation set is too small, or takes every row: {n_held} of "
            f"n_samples={n_rows}. Change validation_fraction, or turn early_stopping off."
        )
    counts = np.zeros(0) if classes is None else np.bincount(classes)
    stratified = counts.size == 2 and counts.min() > 1 and n_rows - n_held > 1
    strata = classes if stratified else None
    kept, held = train_test_split(
        np.arange(n_rows), test_size=n_held, random_state=random, stratify=strata
    )
    if classes is not None and (seen := np.isin(classes[held], classes[kept])).any():
        return np.concatenate([kept, held[~seen]]), held[seen]
    return kept, held
