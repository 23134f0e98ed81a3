"""One step neuron, trained by the perceptron rule."""

from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from layerwise.errors import InputError, note
from layerwise.formulas.activations import step
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array
from layerwise.settings import COUNT, POSITIVE
from layerwise.textbook import pictures
from layerwise.textbook.checks import as_numbers, as_rows, require
from layerwise.textbook.network import Network

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

WORTH_COMPILING = 2000  # input values


def correct(
    rows: Array, targets: Array, weights: Array, threshold: float, rate: float
) -> tuple[float, int]:
    """Apply the rule to each row in turn. Return the new threshold, and the number of mistakes."""
    mistakes = 0
    for row in range(len(rows)):
        net = 0.0
        for i in range(len(weights)):
            net += weights[i] * rows[row, i]
        error = targets[row] - (1 if net > threshold else 0)
        if error:
            for i in range(len(weights)):
                weights[i] += rate * error * rows[row, i]
            threshold -= rate * error
            mistakes += 1
    return threshold, mistakes


@cache
def _compiled_correct() -> Any:
    from numba import njit

    return njit(correct)


class Perceptron:
    """ŷ = step(w·x − θ). Each mistake brings Δw = η (y − ŷ) x and Δθ = −η (y − ŷ).

    Without `weights` it starts from zeros. After `fit`, `separated` says whether every row is
    right, and `mistakes` counts the corrections in each epoch.
    """

    def __init__(self, weights: ArrayLike | None = None, threshold: float = 0.0) -> None:
        self.weights, self.threshold = weights, threshold
        self.classes = np.array([0, 1])
        self.separated: bool | None = None
        self.mistakes: list[int] = []
        if weights is not None:
            self._settle()

    def fit(
        self, X: ArrayLike, y: ArrayLike, learning_rate: float = 1.0, epochs: int = 1000
    ) -> Self:
        """Pass over the rows in order until none is wrong, and warn if that does not happen."""
        require(COUNT, epochs=epochs)
        rows, targets = self._prepare(X, y, learning_rate)
        self.mistakes, seen = [], set()
        while len(self.mistakes) < epochs and 0 not in self.mistakes[-1:]:
            if (state := (self._weights.tobytes(), self.threshold)) in seen:
                break
            seen.add(state)
            self.mistakes.append(self._correct(rows, targets, learning_rate))
        wrong = np.count_nonzero(self._outputs(rows) != targets)
        self.separated = not wrong
        if wrong:
            reason = (
                "Its weights go round in a cycle, so no straight boundary separates the classes."
                if len(self.mistakes) < epochs
                else "Either no straight boundary separates the classes, or it needs more epochs."
            )
            note(
                f"The perceptron has not separated the data: {wrong:,} of {len(rows):,} rows are "
                f"wrong after epoch {len(self.mistakes):,}. {reason}"
            )
        return self

    def step(self, x: ArrayLike, y: ArrayLike, learning_rate: float = 1.0) -> int:
        """Apply the rule to one sample, or to several in order. Return the number of mistakes."""
        return self._correct(*self._prepare(x, y, learning_rate), learning_rate)

    def predict(self, X: ArrayLike) -> Array:
        self._settle()
        return self.classes[self._outputs(as_rows(X, self._weights.shape, float)).astype(int)]

    def to_network(self) -> Network:
        """Return the same neuron as a `Network`, which can be drawn and saved."""
        self._settle()
        network = Network([len(self._weights), 1], "step")
        network.weights, network.thresholds = [self._weights[:, None]], [[self.threshold]]
        return network

    def plot_boundary(self, X: ArrayLike, y: ArrayLike) -> "Figure":
        """Draw rows of two inputs, and the perceptron's line."""
        network = self.to_network()
        rows = np.atleast_2d(as_rows(X, self._weights.shape, float))
        classes, targets = self._labels(y, len(rows))
        return pictures.plot_boundary(network, rows, targets, classes.tolist())

    def __repr__(self) -> str:
        weights = None if self.weights is None else np.asarray(self.weights).tolist()
        return f"Perceptron(weights={weights}, threshold={self.threshold})"

    def _outputs(self, rows: Array) -> Array:
        # A running sum rounds as `correct` does, so the two agree on a row at the boundary.
        return step(NUMPY, np.cumsum(rows * self._weights, axis=-1)[..., -1] - self.threshold)

    def _correct(self, rows: Array, targets: Array, rate: float) -> int:
        apply = _compiled_correct() if rows.size > WORTH_COMPILING else correct
        threshold, mistakes = apply(rows, targets, self._weights, self.threshold, float(rate))
        self.threshold = float(threshold)
        return int(mistakes)

    def _settle(self) -> None:
        """Check the weights and the threshold, which anyone may have assigned."""
        if self.weights is None:
            raise InputError("This Perceptron has no weights yet. Call fit, or assign them.")
        weights = as_numbers(self.weights, float, "The weights of layer 1")
        threshold = as_numbers(self.threshold, float, "The thresholds of layer 1")
        if weights.ndim != 1 or not weights.size or threshold.ndim:
            raise InputError(
                f"A perceptron's one layer has weights of shape (inputs,) and one threshold, "
                f"not shapes {weights.shape} and {threshold.shape}."
            )
        self.weights = self._weights = weights.copy()
        self.threshold = float(threshold)

    def _prepare(self, X: ArrayLike, y: ArrayLike, rate: float) -> tuple[Array, Array]:
        require(POSITIVE, learning_rate=rate)
        if self.weights is not None:
            self._settle()
        shape = None if self.weights is None else self._weights.shape
        rows = np.atleast_2d(as_rows(X, shape, float))
        if not rows.size:
            raise InputError(f"The inputs of layer 1 have shape {rows.shape}: there are none.")
        self.classes, targets = self._labels(y, len(rows))
        if self.weights is None:
            self.weights = self._weights = np.zeros(rows.shape[1])
        return rows, targets

    def _labels(self, y: ArrayLike, n_rows: int) -> tuple[Array, Array]:
        """Return the two classes, and 0 or 1 for each row."""
        labels = np.atleast_1d(y)
        if labels.shape not in ((n_rows,), (n_rows, 1)):
            raise InputError(f"The targets of layer 1 have shape {labels.shape}, not ({n_rows},).")
        found = set(labels.ravel().tolist())
        if any(label is None or label != label for label in found):
            raise InputError("The targets of layer 1 hold a missing value.")
        classes = self.classes
        if not found <= set(classes.tolist()):
            if len(found) != 2:
                raise InputError(f"A perceptron tells two classes apart, but y has {len(found)}.")
            mixed = len(set(map(type, found))) > 1
            classes = np.array(sorted(found, key=str), object) if mixed else np.unique(labels)
        return classes, (labels.ravel() == classes[1]).astype(int)
