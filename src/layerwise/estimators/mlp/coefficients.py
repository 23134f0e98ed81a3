"""`coefs_` and `intercepts_`: derived from the model, yet open to assignment and edits in place."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from layerwise.errors import InputError
from layerwise.model import Model
from layerwise.model.raw import on_raw_values
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters


class Coefficients:
    """The lists that the user holds, and their bytes when they last agreed with the model."""

    def __init__(self, coefs: Any = (), intercepts: Any = ()) -> None:
        self.coefs, self.intercepts = coefs, intercepts
        self._agreed: list[bytes] = []
        self._made: dict[str, list[Any]] = {}  # each list, then its arrays, as last shown

    def __reduce__(self) -> tuple[Any, ...]:
        return Coefficients, (self.coefs, self.intercepts) if self.edited else ()

    @property
    def is_blank(self) -> bool:
        return not (len(self.coefs) or len(self.intercepts) or self._agreed)

    @property
    def edited(self) -> bool:
        held = (*self.coefs, *self.intercepts)
        # startswith compares with an array's memory where it lies, with no copy.
        return len(held) != len(self._agreed) or not all(
            _same(agreed, array) for agreed, array in zip(self._agreed, held, strict=True)
        )

    def accept(self) -> None:
        self._agreed = [np.asarray(array).tobytes() for array in (*self.coefs, *self.intercepts)]

    def show(self, model: Model) -> None:
        """Fill the lists from the model. Arrays handed out before stay live, as in scikit-learn."""
        raw, dtype = on_raw_values(model), model.members[0].dtype
        self.coefs = self._refilled("coefs", raw.weights, dtype)
        self.intercepts = self._refilled("intercepts", raw.biases, dtype)
        self.accept()

    def _refilled(self, name: str, values: Sequence[Array], dtype: Any) -> list[Array]:
        """Write only into what was made here: another model may share what the user assigned."""
        held = getattr(self, name)
        made_list, *made = self._made.get(name, [None])
        arrays = [np.empty(new.shape, dtype) for new in values]
        for layer, (old, ours) in enumerate(zip(held, made, strict=False)):
            if old is ours:
                arrays[layer] = ours
        for array, new in zip(arrays, values, strict=True):
            array[...] = new
        shown = held if held is made_list else []
        shown[:] = arrays
        self._made[name] = [shown, *arrays]
        return shown

    def sizes(self) -> tuple[int, ...]:
        shapes, n_layers = [np.shape(a) for a in (*self.coefs, *self.intercepts)], len(self.coefs)
        if n_layers and all(len(shape) == 2 for shape in shapes[:n_layers]):
            sizes = (shapes[0][0], *(shape[1] for shape in shapes[:n_layers]))
            if shapes == [*pairwise(sizes), *((size,) for size in sizes[1:])]:
                return sizes
        raise InputError(
            f"coefs_ and intercepts_ do not form a network: their shapes are {shapes}."
        )

    def network(self, architecture: Architecture) -> Parameters:
        network = Parameters(architecture, np.float64)
        given = (*self.coefs, *self.intercepts)
        for view, array in zip((*network.weights, *network.biases), given, strict=True):
            view[...] = array
        if not np.isfinite(network.flat).all():
            raise InputError("coefs_ or intercepts_ holds NaN or infinity.")
        return network


def _same(agreed: bytes, array: Any) -> bool:
    array = np.ascontiguousarray(array)
    return len(agreed) == array.nbytes and agreed.startswith(array.data)
