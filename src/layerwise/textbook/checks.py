"""What users hand to a network, as checked arrays. Each refusal names the layer and the shapes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from layerwise.errors import InputError
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array
from layerwise.network.samples import Samples
from layerwise.settings import Rule

CLASSIFYING_OUTPUTS = ("softmax", "sigmoid", "step")


def require(rule: Rule, **arguments: Any) -> None:
    for name, value in arguments.items():
        if not rule.accepts(value):
            raise InputError(f"{name} must be {rule.wording}, not {value!r}.")


def as_numbers(values: Any, dtype: DTypeLike, what: str, advice: str = "") -> Array:
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"they are of type {array.dtype}")
        with np.errstate(over="ignore"):
            array = array.astype(dtype, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{what} must be an array of numbers: {reason}.{advice}") from error
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(
            f"{what}, of shape {array.shape}, must be finite, "
            f"but hold {array[tuple(place)]} at {place}."
        )
    return array


def as_rows(X: Any, weights_shape: tuple[int, ...] | None, dtype: DTypeLike) -> Array:
    """Return one row, or several, that fit the first layer's weights if there are any yet."""
    advice = " Turn each column of categories into dummy columns first."
    rows = np.atleast_1d(as_numbers(X, dtype, "The inputs of layer 1", advice))
    length = rows.shape[-1] if weights_shape is None else weights_shape[0]
    if rows.ndim > 2 or rows.shape[-1] != length:
        weights = f"has weights of shape {weights_shape}, so it " if weights_shape else ""
        raise InputError(
            f"The inputs have shape {rows.shape}, but layer 1 {weights}takes "
            f"({length},) or (rows, {length})."
        )
    return rows


def as_samples(X: Any, Y: Any, architecture: Architecture, dtype: DTypeLike) -> Samples:
    """Return (rows, inputs) and (rows, outputs). A class number stands for its one-hot target."""
    rows, n_outputs = as_rows(X, architecture.sizes[:2], dtype), architecture.sizes[-1]
    if not rows.size:
        raise InputError(f"The inputs of layer 1 have shape {rows.shape}: there are no rows.")
    what = f"The targets of layer {len(architecture.activations)}"
    targets, expected = as_numbers(Y, dtype, what), (*rows.shape[:-1], n_outputs)
    one_per_row = targets.shape == expected[:-1] and (
        n_outputs == 1
        or (architecture.output in CLASSIFYING_OUTPUTS and np.isin(targets, range(n_outputs)).all())
    )
    if targets.shape != expected and not one_per_row:
        classifies = n_outputs > 1 and architecture.output in CLASSIFYING_OUTPUTS
        other = f", or a class number from 0 to {n_outputs - 1} for each row" * classifies
        raise InputError(
            f"{what} have shape {targets.shape}, but inputs of shape {rows.shape} "
            f"need {expected}{other}."
        )
    rows = np.atleast_2d(rows)
    targets = Samples(rows, targets.reshape(len(rows), -1)).dense_targets(n_outputs)
    return Samples(rows, targets)


def check_likelihood_targets(architecture: Architecture, targets: Array) -> None:
    """The error term y − ŷ is the slope of a likelihood loss only for targets in its range."""
    match architecture.loss:
        case "cross_entropy":
            wording = "probabilities that sum to 1"
            fits = (targets >= 0).all(axis=1) & np.isclose(targets.sum(axis=1), 1)
        case "binary_cross_entropy":
            wording, fits = "from 0 to 1", ((targets >= 0) & (targets <= 1)).all(axis=1)
        case "poisson":
            wording, fits = "from 0 up", (targets >= 0).all(axis=1)
        case _:
            return
    if not fits.all():
        raise InputError(
            f"Under {architecture.loss!r} the targets of layer {len(architecture.activations)} "
            f"must be {wording}, and those of row {fits.argmin()} are not."
        )


def refuse_steps(architecture: Architecture) -> None:
    if "step" in architecture.activations:
        raise InputError(
            f"Layer {architecture.activations.index('step') + 1} has the step activation, whose "
            "slope is 0 wherever it has one, so no gradient can pass through it. Use 'sigmoid', "
            "set the weights by hand, or train a single neuron with Perceptron."
        )


class PerLayer(list[Array]):
    """A list of one array per layer, which checks and copies whatever is assigned to it."""

    def __init__(
        self, name: str, shapes: Sequence[tuple[int, ...]], dtype: DTypeLike, arrays: Any
    ) -> None:
        self.name, self.shapes, self.dtype = name, shapes, dtype
        super().__init__(array.copy() for array in self.checked(arrays))

    def __setitem__(self, index: Any, value: Any) -> None:
        arrays = list(self)
        arrays[index] = value
        super().__setitem__(index, PerLayer(self.name, self.shapes, self.dtype, arrays)[index])

    def checked(self, arrays: Any) -> list[Array]:
        arrays = list(arrays) if isinstance(arrays, Iterable) else [arrays]
        if arrays and not self.shapes:
            raise InputError(f"This network was built with {self.name}=False, so it has none.")
        if len(arrays) != len(self.shapes):
            raise InputError(
                f"{self.name} must be a list of one array per layer, of shapes "
                f"{list(self.shapes)}, but its length is {len(arrays)}."
            )
        return [self._checked(layer, values) for layer, values in enumerate(arrays)]

    def _checked(self, layer: int, values: Any) -> Array:
        what, shape = (
            f"The {self.name} of layer {layer + 1} ({self.name}[{layer}])",
            self.shapes[layer],
        )
        array = as_numbers(values, self.dtype, what)
        if array.shape != shape:
            meaning = "a row per input and a column per neuron" if shape[1:] else "one per neuron"
            raise InputError(f"{what} have shape {array.shape}, but need {shape}: {meaning}.")
        return array
