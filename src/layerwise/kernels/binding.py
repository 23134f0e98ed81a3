"""From Python's objects to the kernels' records. Types, layouts and bounds are settled here."""

from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from layerwise.errors import InputError
from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.losses import LOSSES
from layerwise.kernels.records import LEVEL, TALLEST, Answers, Net, Rows
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import PADDING, Array, Parameters, layout_of, padded, row_stride
from layerwise.network.samples import Samples, Scaling

WIDEST_PANEL = 64  # elements, on any CPU
LISTING_COST = {TALLEST: 24, 1: 12}  # of finding the zeros of so many rows, in first-layer units
FEWEST_TO_SKIP = 100_000  # input values: with fewer, deciding costs more than it could save


def bind_net(parameters: Parameters, scaling: Scaling | None, sparse: bool, capacity: int) -> Net:
    architecture = parameters.architecture
    if sparse and architecture.knots is not None:
        raise InputError("A network with learned input tables needs dense input.")
    standardiser = np.zeros((2, padded(architecture.n_columns)), parameters.dtype)
    standardiser[1] = 1
    if scaling is not None:
        standardiser[:, : architecture.n_columns] = scaling.shift, 1 / scaling.spread
    levels, outputs_at = _levels(architecture, sparse)
    knots = architecture.knots
    normalised = ACTIVATIONS[architecture.output].normalised
    depth = max(capacity, *architecture.sizes[sparse:]) + 1
    return Net(
        parameters.flat,
        levels,
        standardiser,
        np.array([] if knots is None else [0, *accumulate(knots)], np.int64),
        layout_of(architecture).table_at,
        outputs_at,
        spares_at=outputs_at + 4 * architecture.sizes[-1] + 1,
        spare_size=(depth + PADDING) * WIDEST_PANEL,
        loss=list(LOSSES).index(architecture.loss),
        loss_parameter=float(architecture.loss_parameter),
        normalised=normalised,
        coupled=normalised and LOSSES[architecture.loss].output is None,
    )


@lru_cache(maxsize=64)
def _levels(architecture: Architecture, sparse: bool) -> tuple[Array, int]:
    layout, sizes = layout_of(architecture), architecture.sizes
    levels = np.zeros(len(sizes), LEVEL)
    levels["size"] = sizes
    levels["activation"] = [
        list(ACTIVATIONS).index(a) for a in ("identity", *architecture.activations)
    ]
    levels["weights_at"] = layout.scale_at, *layout.layers_at
    levels["weight_stride"] = [row_stride(size) for size in sizes]
    strides = levels["stride"]
    strides[sparse:] = [row_stride(size + 1) for size in sizes[sparse:]]
    ends = np.cumsum(2 * strides) + (0 if architecture.knots is None else strides[0])
    levels["values_at"], levels["deltas_at"] = ends - 2 * strides, ends - strides
    return levels, int(ends[-1])


def skipping_zeros(net: Net, rows: Rows, capacity: int, one_by_one: bool = False) -> Net:
    """Pixels and dummy columns are mostly zeros, which it may pay to leave out. No bit changes."""
    dense, shift = rows.dense, net.standardiser[0]
    if dense.size < FEWEST_TO_SKIP or len(dense) < TALLEST or net.first_knots.size or shift.any():
        return net
    sample = dense[np.linspace(0, len(dense) - 1, 8 * TALLEST, dtype=np.intp)]
    height = 1 if one_by_one else TALLEST
    skipped = 1 - sample.reshape(height, -1).any(axis=0).mean()
    if skipped * net.levels[1]["size"] < LISTING_COST[height]:
        return net
    lists = padded((capacity + 1) * (dense.shape[1] + 2) // TALLEST)
    return net._replace(skips_zeros=True, spare_size=max(net.spare_size, lists))


def scratch_size(net: Net, capacity: int, threads: int) -> int:
    return net.spares_at * capacity + threads * net.spare_size + 2 * PADDING


@cache
def no_rows(dtype: np.dtype[Any]) -> Rows:
    empty = (
        np.empty((0, 0), dtype),
        np.empty(0, np.int64),
        np.empty(0, np.int32),
        np.empty(0, dtype),
    )
    return Rows(*(for_reading(array, array.dtype) for array in empty))


@cache
def no_answers(dtype: np.dtype[Any]) -> Answers:
    return Answers(no_rows(dtype).dense, no_rows(dtype).stored)


def bind_rows(inputs: Any, parameters: Parameters) -> Rows:
    dtype, n_columns = parameters.dtype, parameters.architecture.n_columns
    if inputs.ndim != 2 or inputs.shape[1] != n_columns:
        raise InputError(f"The network takes rows of {n_columns} values, not {inputs.shape}.")
    empty = no_rows(dtype)
    if isinstance(inputs, np.ndarray):
        return Rows(for_reading(inputs, dtype), empty.starts, empty.columns, empty.stored)
    csr = inputs.tocsr()
    starts, columns = csr.indptr, csr.indices
    # SciPy does not check these, and the kernels would follow them anywhere.
    if not (
        starts.size == csr.shape[0] + 1
        and 0 <= starts.min() <= starts.max() <= min(columns.size, csr.data.size)
        and 0 <= columns.min(initial=0) <= columns.max(initial=0) < n_columns
    ):
        raise InputError("The sparse matrix has indices outside its own shape.")
    arrays = (starts, np.int64), (columns, np.int32), (csr.data, dtype)
    return Rows(empty.dense, *(for_reading(*array) for array in arrays))


def bind_answers(samples: Samples, parameters: Parameters) -> Answers:
    architecture, dtype, n_rows = parameters.architecture, parameters.dtype, samples.inputs.shape[0]
    widths = {architecture.sizes[-1], *[1] * ACTIVATIONS[architecture.output].normalised}
    if samples.targets.shape not in {(n_rows, width) for width in widths}:
        expected = (n_rows, architecture.sizes[-1])
        raise InputError(f"The targets have shape {samples.targets.shape}, not {expected}.")
    if samples.weights is None:
        return Answers(for_reading(samples.targets, dtype), no_rows(dtype).stored)
    if samples.weights.shape != (n_rows,):
        raise InputError(f"The row weights have shape {samples.weights.shape}, not {(n_rows,)}.")
    return Answers(for_reading(samples.targets, dtype), for_reading(samples.weights, dtype))


def for_reading(array: Array, dtype: Any) -> Array:
    """Return a read-only view, so that the kernels see one type whether the array was or not."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
