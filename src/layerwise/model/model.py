"""A fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from layerwise import limits
from layerwise.errors import InputError
from layerwise.kernels.predictor import Predictor, is_quicker_in_numpy
from layerwise.kernels.threads import allowed_threads, run_all
from layerwise.model.summary import Summary
from layerwise.model.targets import Classes, Values
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Scaling
from layerwise.tables.encoding import Encoding
from layerwise.tables.numeric import NumericInputs

BLOCK_ROWS = 2400


@dataclass(repr=False)
class Model:
    """table → `encode` → `scaling` → the weighted sum of the `members` → `target.estimates`."""

    inputs: NumericInputs | Encoding
    members: tuple[Parameters, ...]
    target: Classes | Values
    scaling: Scaling | None = None
    summary: Summary | None = None
    weights: tuple[float, ...] = (1.0,)  # for classes, their sum is the calibration

    def __post_init__(self) -> None:
        shapes = {(m.architecture.n_columns, m.architecture.sizes[-1]) for m in self.members}
        fitting = shapes == {(self.inputs.n_columns, self.target.n_outputs)}
        knots = self.inputs.knots if isinstance(self.inputs, Encoding) else ()
        fitting &= all((member.architecture.knots or ()) == knots for member in self.members)
        if not fitting or len(self.weights) != len(self.members):
            raise InputError("The networks do not fit the model's inputs and target.")
        _check_scaling(self.scaling, self.inputs.n_columns)
        if isinstance(self.target, Values):
            _check_scaling(self.target.scaling, self.target.n_outputs)
        self._predictors = [Predictor(member, self.scaling) for member in self.members]

    def __repr__(self) -> str:
        return f"<Model of {len(self.members)} network(s) on {self.inputs.n_given:,} column(s)>"

    def encode(self, table: Any) -> Array:
        """Turn a frame or an array into the networks' rows, noting how it differs from training."""
        return self.inputs.encode(table)

    def scaled(self, rows: Any) -> Any:
        """Return encoded rows as the networks see them. `outputs` does this by itself."""
        return rows if self.scaling is None else self.scaling.apply(rows)

    def outputs(self, rows: Any, n_jobs: int | None = None, once: bool = False) -> Array:
        """Return the weighted sum of the members' outputs, for encoded rows."""
        in_numpy = is_quicker_in_numpy(self.members, rows, once)
        if self.weights == (1.0,):
            total, spoilt = self._predictors[0].outputs(rows, n_jobs, in_numpy)
        else:
            total = self._sum_of_members(rows, 1 if in_numpy else n_jobs, in_numpy)
            spoilt = bool(np.isnan(total).any())
        if spoilt:
            if isinstance(self.inputs, NumericInputs):
                self.inputs.refuse_non_finite(rows)
            row = np.isnan(total).any(axis=1).argmax()
            raise InputError(f"Row {row} has values too large for the network.")
        return total

    def estimates(self, rows: Any, n_jobs: int | None = None, once: bool = False) -> Array:
        """Return probabilities or values, (rows, labels or targets), for encoded rows.

        `once` says that this process will predict nothing else.
        """
        return self.target.estimates(self.outputs(rows, n_jobs, once))

    def _sum_of_members(self, rows: Array, n_jobs: int | None, in_numpy: bool) -> Array:
        """Take a block through every member while it is in the cache."""
        # The sum, and the copies that turn it into probabilities.
        limits.check_memory(
            24 * rows.shape[0] * self.target.n_outputs, f"Predicting {rows.shape[0]:,} rows"
        )
        total = np.zeros((rows.shape[0], self.target.n_outputs))

        def add_block(start: int) -> None:
            block = slice(start, start + BLOCK_ROWS)
            for predictor, weight in zip(self._predictors, self.weights, strict=True):
                total[block] += weight * predictor.outputs(rows[block], 1, in_numpy)[0]

        starts = range(0, rows.shape[0], BLOCK_ROWS)
        run_all(add_block, starts, allowed_threads(n_jobs) if len(starts) > 1 else 1)
        return total

    def hidden_values(self, rows: Any, layer: int, n_jobs: int | None = None) -> Array:
        """Return the first member's values in a hidden layer, counted from 0."""
        whole = self.members[0]
        sizes, activations = whole.architecture.sizes, whole.architecture.activations
        lower = Architecture(sizes[: layer + 2], activations[: layer + 1])
        network = Parameters.from_arrays(lower, whole.arrays())
        in_numpy = is_quicker_in_numpy([network], rows)
        return Predictor(network, self.scaling).outputs(rows, n_jobs, in_numpy)[0]


def _check_scaling(scaling: Scaling | None, n_columns: int) -> None:
    if scaling is not None and not (
        all(part.shape == (n_columns,) and part.dtype.kind == "f" for part in scaling)
        and np.isfinite(scaling).all()
        and (scaling.spread > 0).all()
    ):
        raise InputError(f"The scaling does not fit {n_columns} columns.")
