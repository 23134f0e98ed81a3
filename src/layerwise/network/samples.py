"""The rows that a network is given."""

from typing import Any, NamedTuple

import numpy as np

from layerwise.network.parameters import Array


class Samples(NamedTuple):
    inputs: Any  # (rows, columns): an array, or a SciPy sparse matrix
    targets: Array  # (rows, outputs); under softmax, (rows, 1) class numbers will do
    weights: Array | None = None  # (rows,), all above zero

    def dense_targets(self, n_outputs: int) -> Array:
        if self.targets.shape[1] == n_outputs:
            return self.targets
        return (self.targets == np.arange(n_outputs)).astype(self.targets.dtype)


class Scaling(NamedTuple):
    """Maps each column x to (x − shift) / spread."""

    shift: Array
    spread: Array

    def apply(self, values: Array) -> Array:
        return (values - self.shift) / self.spread

    def undo(self, values: Array) -> Array:
        return values * self.spread + self.shift
