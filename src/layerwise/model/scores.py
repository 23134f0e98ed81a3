"""Measures of how good predictions are."""

import numpy as np

from layerwise.network.parameters import Array


def r2(truth: Array, values: Array, weights: Array | None = None) -> float:
    """The mean over the target columns. A constant column scores 1 if it is met, and else 0."""
    shares = np.full(len(truth), 1 / len(truth)) if weights is None else weights / weights.sum()
    error = shares @ np.square(truth - values, dtype=float)
    variance = shares @ np.square(truth - shares @ truth)
    varies = np.ptp(truth, axis=0) > 0
    return float(np.where(varies, 1 - error / np.where(varies, variance, 1), error == 0).mean())
