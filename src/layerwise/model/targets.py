"""What a model predicts, and how the networks' outputs become that."""

import numpy as np
from msgspec import Struct

from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array
from layerwise.network.samples import Scaling

SMALLEST_PROBABILITY = 1e-30


class Classes(Struct, tag="classes", frozen=True):
    """One of several labels or, if `multilabel`, any number of them.

    Two labels take one sigmoid output, the probability of the second.
    """

    labels: np.ndarray
    name: str | None = None
    multilabel: bool = False
    sharpness: float = 1.0  # calibration: probabilities are raised to this power, and renormalised
    threshold: float = 0.5  # the second of two labels is predicted above this probability

    @property
    def n_outputs(self) -> int:
        return 1 if len(self.labels) == 2 and not self.multilabel else len(self.labels)

    def estimates(self, outputs: Array) -> Array:
        """Return a probability for each label."""
        if self.n_outputs < len(self.labels):
            outputs = np.concatenate([1 - outputs, outputs], axis=1)
        if self.sharpness == 1:
            return outputs
        logs = np.log(np.maximum(outputs, SMALLEST_PROBABILITY))
        return np.exp(NUMPY.log_softmax(self.sharpness * logs))

    def predictions(self, probabilities: Array) -> Array:
        if self.multilabel:
            return (probabilities > self.threshold).astype(int)
        if len(self.labels) == 2:
            return self.labels.take(probabilities[:, 1] > self.threshold)
        return self.labels.take(probabilities.argmax(axis=1))


class Values(Struct, tag="values", frozen=True):
    """One or more numbers."""

    n_outputs: int
    names: tuple[str, ...] | None = None
    scaling: Scaling | None = None  # the networks predict the scaled values

    def estimates(self, outputs: Array) -> Array:
        return outputs if self.scaling is None else self.scaling.undo(outputs)

    def predictions(self, values: Array) -> Array:
        return values[:, 0] if self.n_outputs == 1 else values
