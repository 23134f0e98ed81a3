"""A fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from layerwise.errors import InputError
from layerwise.kernels.predictor import Predictor
from layerwise.model.summary import Summary
from layerwise.model.targets import Classes, Values
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Scaling
from layerwise.tables.numeric import NumericInputs


@dataclass
class Model:
    """table → `inputs.encode` → `scaling` → the mean of the `members` → `target.estimates`."""

    inputs: NumericInputs
    members: tuple[Parameters, ...]
    target: Classes | Values
    scaling: Scaling | None = None
    summary: Summary | None = None

    def __post_init__(self) -> None:
        shapes = {(m.architecture.n_columns, m.architecture.sizes[-1]) for m in self.members}
        if shapes != {(self.inputs.n_columns, self.target.n_outputs)}:
            raise InputError("The networks do not fit the model's inputs and target.")
        _check_scaling(self.scaling, self.inputs.n_columns)
        if isinstance(self.target, Values):
            _check_scaling(self.target.scaling, self.target.n_outputs)
        elif self.target.labels.ndim != 1:
            raise InputError("The labels are not a list.")
        self._predictors = [Predictor(member, self.scaling) for member in self.members]

    def estimates(self, rows: Any, n_jobs: int | None = None) -> Array:
        """Return probabilities or values, (rows, labels or targets), for encoded rows."""
        total, spoilt = self._predictors[0].outputs(rows, n_jobs)
        for predictor in self._predictors[1:]:
            outputs, also_spoilt = predictor.outputs(rows, n_jobs)
            total += outputs
            spoilt |= also_spoilt
        if spoilt:
            NumericInputs(self.inputs.n_columns, self.inputs.names).refuse_non_finite(rows)
            row = np.isnan(total).any(axis=1).argmax()
            raise InputError(f"Row {row} has values too large for a {total.dtype} network.")
        return self.target.estimates(total if len(self.members) == 1 else total / len(self.members))

    def hidden_values(self, rows: Any, layer: int, n_jobs: int | None = None) -> Array:
        """Return the first member's values in a hidden layer, counted from 0."""
        whole = self.members[0]
        sizes, activations = whole.architecture.sizes, whole.architecture.activations
        lower = Architecture(sizes[: layer + 2], activations[: layer + 1])
        network = Parameters.from_arrays(lower, whole.arrays())
        return Predictor(network, self.scaling).outputs(rows, n_jobs)[0]


def _check_scaling(scaling: Scaling | None, n_columns: int) -> None:
    if scaling is not None and not (
        all(part.shape == (n_columns,) and part.dtype.kind == "f" for part in scaling)
        and np.isfinite(scaling).all()
        and (scaling.spread > 0).all()
    ):
        raise InputError(f"The scaling does not fit {n_columns} columns.")
