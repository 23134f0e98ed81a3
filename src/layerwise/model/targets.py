"""What a model predicts, and how the networks' outputs become that."""

import numpy as np
from msgspec import Struct

from layerwise.errors import InputError
from layerwise.formulas.activations import sigmoid
from layerwise.formulas.ops import Value
from layerwise.model.intervals import Spread
from layerwise.network.numpy_ops import NUMPY, ArrayOps
from layerwise.network.parameters import Array
from layerwise.network.samples import Scaling


class Classes(Struct, tag="classes", frozen=True):
    """One of several labels or, if `multilabel`, any number of them.

    Two labels take one output, which is for the second.
    """

    labels: np.ndarray
    name: str | None = None
    multilabel: bool = False
    from_scores: bool = False  # the networks give log-odds, not probabilities
    positive: int = 1  # of two labels, the one that is looked for,
    threshold: float = 0.5  # and the probability above which it is predicted

    def __post_init__(self) -> None:
        if self.labels.ndim != 1 or self.positive not in (0, 1):
            raise ValueError("The labels are not a list, or lack the positive one.")
        if len({isinstance(label, str) or type(label) for label in self.labels.tolist()}) > 1:
            raise ValueError("The labels are of several types.")

    @property
    def n_outputs(self) -> int:
        return 1 if len(self.labels) == 2 and not self.multilabel else len(self.labels)

    def estimates(self, outputs: Value, ops: ArrayOps = NUMPY) -> Value:
        """Return a probability for each label."""
        if self.n_outputs == len(self.labels):
            return ops.exp(ops.log_softmax(outputs)) if self.from_scores else outputs
        second = sigmoid(ops, outputs) if self.from_scores else outputs
        return ops.join([1 - second, second])

    def choices(self, probabilities: Array) -> Array:
        """Return the number of each row's predicted label."""
        if len(self.labels) != 2 or self.threshold == 0.5:
            return probabilities.argmax(axis=1)
        found = probabilities[:, self.positive] > self.threshold
        return np.where(found, self.positive, 1 - self.positive)

    def predictions(self, probabilities: Array) -> Array:
        if self.multilabel:
            return (probabilities > self.threshold).astype(int)
        return self.labels.take(self.choices(probabilities))


class Values(Struct, tag="values", frozen=True):
    """One or more numbers."""

    n_outputs: int
    names: tuple[str, ...] | None = None
    scaling: Scaling | None = None  # the networks predict the scaled values
    never_negative: bool = False
    spreads: tuple[Spread, ...] = ()  # for intervals

    def __post_init__(self) -> None:
        if {len(self.names or ()), len(self.spreads)} - {0, self.n_outputs}:
            raise ValueError("The targets' names or intervals do not match their number.")

    def estimates(self, outputs: Value, ops: ArrayOps = NUMPY) -> Value:
        values = outputs if self.scaling is None else self.scaling.undo(outputs)
        return ops.where(values < 0, 0, values) if self.never_negative else values

    def predictions(self, values: Array) -> Array:
        return values[:, 0] if self.n_outputs == 1 else values

    def intervals(self, values: Array, level: float) -> Array:
        """Return (rows, targets, 2): the lower and upper bounds."""
        if not self.spreads:
            raise InputError("This model has no intervals: only TabularRegressor calibrates them.")
        pairs = zip(self.spreads, values.T, strict=True)
        bounds = np.stack([spread.bounds(column, level) for spread, column in pairs], axis=1)
        return np.maximum(bounds, 0) if self.never_negative else bounds
