"""A network's numbers: one flat array, with a view for each layer."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from layerwise.errors import InputError
from layerwise.network.architecture import EMBEDDING_WIDTH, Architecture

Array = NDArray[Any]
PADDING = 16  # elements: a whole number of cache lines and of vectors, on any CPU
CACHE_LINE = 64


def padded(count: int) -> int:
    return -(-count // PADDING) * PADDING


def row_stride(width: int) -> int:
    """Pad a row, avoiding the large powers of two that crowd rows into the same cache sets."""
    stride = padded(width)
    return stride + PADDING * (stride % 128 == 0)


def aligned_zeros(count: int, dtype: DTypeLike) -> Array:
    buffer = np.zeros(count + PADDING, dtype)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[start : start + count]


class Layout(NamedTuple):
    """Where each part starts. A layer is a padded matrix: its weights, then a row of biases."""

    layers_at: tuple[int, ...]
    scale_at: int
    table_at: int
    size: int


@lru_cache(maxsize=64)
def layout_of(architecture: Architecture) -> Layout:
    sizes, knots = architecture.sizes, architecture.knots
    lengths = [(inputs + 1) * row_stride(outputs) for inputs, outputs in pairwise(sizes)]
    lengths += [0, 0] if knots is None else [padded(sizes[0]), padded(EMBEDDING_WIDTH * sum(knots))]
    *layers_at, scale_at, table_at, size = accumulate(lengths, initial=0)
    return Layout(tuple(layers_at), scale_at, table_at, size)


class Parameters:
    """Zeros in the shape of a network. Gradients and an optimizer's moments have it too.

    `weights[i]` is (inputs, outputs) and `biases[i]` is (outputs,). `scale` (inputs,) and `table`
    (all knots, EMBEDDING_WIDTH) are empty without knots. All are views of `flat`, whose padding
    stays zero: write into them, and do not replace them.
    """

    def __init__(self, architecture: Architecture, dtype: DTypeLike) -> None:
        layout = layout_of(architecture)
        self.architecture = architecture
        self.flat = aligned_zeros(layout.size, dtype)
        layers = [
            self.flat[start:stop].reshape(-1, row_stride(outputs))[:, :outputs]
            for (start, stop), outputs in zip(
                pairwise((*layout.layers_at, layout.scale_at)), architecture.sizes[1:], strict=True
            )
        ]
        self.weights = tuple(layer[:-1] for layer in layers)
        self.biases = tuple(layer[-1] for layer in layers)
        self.scale = self.flat[layout.scale_at : layout.table_at][: architecture.sizes[0]]
        table = self.flat[layout.table_at :].reshape(-1, EMBEDDING_WIDTH)
        self.table = table[: sum(architecture.knots or ())]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.flat.dtype

    def arrays(self) -> dict[str, Array]:
        """Return the views by name. This, not the padded layout, is what is saved."""
        named = {f"weights.{i}": weights for i, weights in enumerate(self.weights)}
        if self.architecture.biases:
            named |= {f"biases.{i}": biases for i, biases in enumerate(self.biases)}
        if self.architecture.knots is not None:
            named |= {"scale": self.scale, "table": self.table}
        return named

    @classmethod
    def from_arrays(cls, architecture: Architecture, arrays: Mapping[str, Array]) -> Self:
        single = arrays["weights.0"].dtype == np.float32
        parameters = cls(architecture, np.float32 if single else np.float64)
        for name, view in parameters.arrays().items():
            if arrays[name].shape != view.shape:
                raise InputError(f"{name} has shape {arrays[name].shape}, not {view.shape}.")
            view[...] = arrays[name]
        return parameters

    def copy(self, dtype: DTypeLike | None = None) -> Self:
        twin = type(self)(self.architecture, dtype or self.dtype)
        twin.flat[:] = self.flat
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling the views one by one would cut them loose from `flat`.
        return type(self).from_arrays, (self.architecture, self.arrays())


def glorot(
    architecture: Architecture, dtype: DTypeLike, random: np.random.RandomState, gain: float = 6
) -> Parameters:
    """Draw uniform weights (Glorot and Bengio, 2010), in scikit-learn's range and order."""
    parameters = Parameters(architecture, dtype)
    for weights, biases in zip(parameters.weights, parameters.biases, strict=True):
        bound = np.sqrt(gain / sum(weights.shape))
        weights[:] = random.uniform(-bound, bound, weights.shape)
        if architecture.biases:
            biases[:] = random.uniform(-bound, bound, biases.shape)
    return parameters
