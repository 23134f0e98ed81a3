"""A network as the textbooks write it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from layerwise import limits, storage
from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.model import Model, Values
from layerwise.network.parameters import Array, Parameters, glorot
from layerwise.network.samples import Samples
from layerwise.settings import COUNT, FLAG, NON_NEGATIVE, NONE, POSITIVE, SEED, one_of
from layerwise.tables.numeric import NumericInputs
from layerwise.textbook import checks, descent, pictures, schedules
from layerwise.textbook.blueprint import architecture_of
from layerwise.textbook.checks import PerLayer, require
from layerwise.textbook.collapse import collapse
from layerwise.textbook.trace import Trace

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

BLOCK_VALUES = 2**15


class Network:
    """Fully connected layers of neurons f(w·x − θ), with no scaling, momentum or penalty.

    `sizes` runs from the inputs to the outputs. `activation` is one name, or one per layer, and
    `output` gives the last layer its own. `loss` is cross-entropy for softmax outputs, and
    otherwise E = ½ Σ (y − ŷ)². `loss_parameter` is Huber's δ, or the level of a quantile.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "sigmoid",
        output: str | None = None,
        loss: str | None = None,
        *,
        thresholds: bool = True,
        loss_parameter: float | None = None,
        dtype: DTypeLike = np.float64,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        architecture = architecture_of(sizes, activation, output, loss, loss_parameter, thresholds)
        if dtype not in (float, np.float64, np.float32, "float64", "float32"):
            raise InputError(f"dtype must be float64 or float32, not {dtype!r}.")
        limits.check_network(architecture.n_parameters, np.dtype(dtype).itemsize)
        require(SEED, random_state=random_state)
        if not isinstance(random_state, np.random.RandomState):
            random_state = np.random.RandomState(random_state)
        self._begin(glorot(architecture, dtype, random_state), random_state)

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> Self:
        """Return a network with a copy of the engine's parameters."""
        if parameters.architecture.knots is not None:
            raise InputError("A Network has plain layers only, and no learned input tables.")
        network = cls.__new__(cls)
        network._begin(parameters, np.random.RandomState(0))
        return network

    def _begin(self, parameters: Parameters, random: np.random.RandomState) -> None:
        self._architecture, self._dtype = parameters.architecture, parameters.dtype
        self._random = random
        self.history: schedules.History | None = None
        self._adopt(parameters)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._architecture.sizes

    @property
    def activations(self) -> tuple[str, ...]:
        return self._architecture.activations

    @property
    def loss(self) -> str:
        return self._architecture.loss

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def n_parameters(self) -> int:
        return self._architecture.n_parameters

    @property
    def weights(self) -> list[Array]:
        """Each layer's (inputs, outputs) matrix. Assign the list, a matrix or a single weight."""
        return self._weights

    @weights.setter
    def weights(self, matrices: Sequence[ArrayLike]) -> None:
        self._weights = PerLayer("weights", list(pairwise(self.sizes)), self.dtype, matrices)

    @property
    def thresholds(self) -> list[Array]:
        """Each layer's (outputs,) vector, assignable as `weights` is. Empty if there are none."""
        return self._thresholds

    @thresholds.setter
    def thresholds(self, vectors: Sequence[ArrayLike]) -> None:
        shapes = [(size,) for size in self.sizes[1:] if self._architecture.biases]
        self._thresholds = PerLayer("thresholds", shapes, self.dtype, vectors)

    def to_parameters(self) -> Parameters:
        """Return a copy in the engine's form. The lists may have been edited, so check them."""
        parameters = Parameters(self._architecture, self.dtype)
        for layer, weights in enumerate(self._weights.checked(self._weights)):
            parameters.weights[layer][:] = weights
        for layer, thresholds in enumerate(self._thresholds.checked(self._thresholds)):
            parameters.biases[layer][:] = -thresholds
        return parameters

    def _adopt(self, parameters: Parameters) -> None:
        self.weights, self.thresholds = parameters.weights, descent.thresholds_of(parameters)

    def forward(self, X: ArrayLike) -> Array:
        """Return the outputs: (outputs,) for one row, and (rows, outputs) for several."""
        rows, parameters = checks.as_rows(X, self.sizes[:2], self.dtype), self.to_parameters()
        # In blocks, the hidden layers' values stay in the cache and need little memory.
        n_blocks = 1 + rows[..., 0].size * max(self.sizes[1:]) // BLOCK_VALUES
        blocks = np.array_split(rows, n_blocks if rows.ndim == 2 else 1)
        return np.concatenate([descent.forward(parameters, block).outputs for block in blocks])

    def layer_outputs(self, X: ArrayLike) -> list[Array]:
        """Return the outputs of every layer, the first hidden one first."""
        rows = checks.as_rows(X, self.sizes[:2], self.dtype)
        return descent.forward(self.to_parameters(), rows).values[1:]

    def predict(self, X: ArrayLike) -> Array:
        """Return class numbers: that of the largest output, or 1 where a lone output is over ½."""
        return _classes(self.forward(X))

    def error(self, X: ArrayLike, Y: ArrayLike) -> float:
        """Return the mean of E over the rows."""
        return descent.mean_error(self.to_parameters(), self._samples(X, Y))

    def accuracy(self, X: ArrayLike, Y: ArrayLike) -> float:
        """Return the share of rows whose class `predict` gets right."""
        rows, targets, _ = self._samples(X, Y)
        return float(np.mean(self.predict(rows) == _classes(targets)))

    def trace(self, x: ArrayLike, y: ArrayLike, learning_rate: float = 0.5) -> Trace:
        """Lay open the step that `step` would take on one sample, and change nothing."""
        sample = self._training_samples(x, y, learning_rate=learning_rate)
        if len(sample.inputs) != 1:
            raise InputError(
                f"A trace follows one sample, of shape {self.sizes[:1]}, into layer 1, "
                f"but the inputs have shape {sample.inputs.shape}."
            )
        return Trace.of(self.to_parameters(), sample, float(learning_rate))

    def step(self, x: ArrayLike, y: ArrayLike, learning_rate: float = 0.5) -> float:
        """Update on one sample, or by the mean gradient of several. Return E before the step."""
        samples = self._training_samples(x, y, learning_rate=learning_rate)
        taken = descent.descend(self.to_parameters(), samples, float(learning_rate))
        self._adopt(taken.after)
        return taken.error

    def fit(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        method: str = "standard",
        learning_rate: float = 0.5,
        epochs: int = 1000,
        *,
        tolerance: float | None = None,
        shuffle: bool = False,
    ) -> Self:
        """Train from the present weights for `epochs`, or until the error is within `tolerance`.

        "standard" updates after each row, and "accumulated" once per epoch by the mean gradient.
        `history` then holds the error after each epoch. If training fails, nothing has changed.
        """
        require(one_of(*schedules.METHODS), method=method)
        require(COUNT, epochs=epochs)
        require(NON_NEGATIVE | NONE, tolerance=tolerance)
        require(FLAG, shuffle=shuffle)
        samples = self._training_samples(X, Y, learning_rate=learning_rate)
        parameters = self.to_parameters()
        order = np.random.RandomState(self._random.randint(2**31 - 1)) if shuffle else None
        self.history = schedules.train(
            parameters, samples, method, float(learning_rate), epochs, tolerance, order
        )
        self._adopt(parameters)
        return self

    def check_gradient(
        self, X: ArrayLike, Y: ArrayLike, epsilon: float = 1e-6
    ) -> descent.GradientCheck:
        """Compare every slope with (E(p + ε) − E(p − ε)) / 2ε, always in float64."""
        rows, targets, _ = self._training_samples(X, Y, epsilon=epsilon)
        samples = Samples(rows.astype(float), targets.astype(float))
        return descent.check_gradient(self.to_parameters().copy(float), samples, epsilon)

    def collapse(self) -> Self:
        """Return the one layer that equals this network, whose hidden layers must be linear."""
        return self.from_parameters(collapse(self.to_parameters()))

    def plot(self, input_names: Sequence[str] = (), output_names: Sequence[str] = ()) -> "Figure":
        """Draw the neurons, weights and thresholds."""
        return pictures.plot_network(self, input_names, output_names)

    def plot_errors(self) -> "Figure":
        """Draw the error after each epoch of the last `fit`."""
        return pictures.plot_errors(self)

    def plot_boundary(self, X: ArrayLike, Y: ArrayLike) -> "Figure":
        """Draw rows of two inputs over the regions that the network gives to each class."""
        rows, targets, _ = self._samples(X, Y)
        return pictures.plot_boundary(self, rows, _classes(targets))

    def save(self, path: PathLike) -> None:
        """Write the network to one file, which `layerwise.load` opens."""
        model = Model(NumericInputs(self.sizes[0]), (self.to_parameters(),), Values(self.sizes[-1]))
        storage.save(storage.Saved("Network", model, extra=self.history), path)

    @classmethod
    def _from_saved(cls, saved: storage.Saved[Any]) -> Self:
        network = cls.from_parameters(saved.model.members[0])
        network.history = msgspec.convert(saved.extra, schedules.History | None)
        return network

    def __repr__(self) -> str:
        *hidden, output = self.activations
        shown: dict[str, Any] = {}
        if hidden:
            shown["activation"] = hidden[0] if len(set(hidden)) == 1 else hidden
        shown |= {"output": output, "loss": self.loss}
        if self._architecture.loss_parameter:
            shown["loss_parameter"] = self._architecture.loss_parameter
        if not self._architecture.biases:
            shown["thresholds"] = False
        if self.dtype != np.float64:
            shown["dtype"] = self.dtype.name
        arguments = ", ".join(f"{name}={value!r}" for name, value in shown.items())
        return f"Network({list(self.sizes)}, {arguments})"

    def _samples(self, X: ArrayLike, Y: ArrayLike) -> Samples:
        samples = checks.as_samples(X, Y, self._architecture, self.dtype)
        checks.check_likelihood_targets(self._architecture, samples.targets)
        return samples

    def _training_samples(self, X: ArrayLike, Y: ArrayLike, **step_size: float) -> Samples:
        checks.refuse_steps(self._architecture)
        require(POSITIVE, **step_size)
        return self._samples(X, Y)


def _classes(outputs: Array) -> Array:
    return outputs.argmax(axis=-1) if outputs.shape[-1] > 1 else (outputs[..., 0] > 0.5).astype(int)
