"""The second phase of a step: gradients from the deltas, and the optimizer's update."""

from typing import NamedTuple

import numpy as np

from layerwise.kernels import views
from layerwise.kernels.compilation import kernel
from layerwise.kernels.product import multiply
from layerwise.kernels.records import Net, Rows, Scratch, Solver
from layerwise.kernels.routines import descent, inputs
from layerwise.kernels.routines.product import ADD, REPLACE
from layerwise.kernels.simd.machine import matrix_in
from layerwise.kernels.team import share_of
from layerwise.network.parameters import Array

BLOCK_ROWS = 24  # a whole number of tiles at every tile height
BLOCK_ELEMENTS = 4096


class Step(NamedTuple):
    rate: float
    decay: float
    total_weight: float
    opens: bool  # this chunk is the first of its batch
    closes: bool  # and/or the last


@kernel
def learn(
    net: Net,
    rows: Rows,
    picked: Array,
    scratch: Scratch,
    solver: Solver,
    step: Step,
    share: int,
    shares: int,
) -> float:
    """Work on a share of each layer's weights, and return the penalty on them before the update.

    A block of the gradient is used while it is still in the nearest cache, and the next block
    takes its place there. Only a batch of several chunks, or a sparse one, needs all of it.
    """
    count, spare, penalty = picked.size, views.spare_of(net, scratch, share), 0.0
    for level in range(1, net.levels.size):
        here, pace = net.levels[level], solver.pace[level]
        below = views.values_of(net.levels[level - 1], scratch, 0, count, 1)
        deltas = views.deltas_of(here, scratch, 0, count)
        gradient = views.weights_into(net, level, solver.gradient)
        bias_row, stride = len(gradient) - 1, here["weight_stride"]
        start, stop = share_of(len(gradient), 8, share, shares)
        sparse = level == 1 and rows.starts.size > 0
        if sparse:
            _sparse_gradient(gradient, rows, picked, net.standardiser, deltas, start, stop)
        height = BLOCK_ROWS * max(1, BLOCK_ELEMENTS // (BLOCK_ROWS * stride))
        for top in range(start, stop, height):
            bottom = min(top + height, stop)
            place = start if step.opens and step.closes and not sparse else top
            if not sparse:
                block = gradient[place : place + bottom - top]
                multiply(block, below.T[top:bottom], deltas, REPLACE if step.opens else ADD, spare)
            if not step.closes:
                continue
            at, size = here["weights_at"] + top * stride, (min(bottom, bias_row) - top) * stride
            source = here["weights_at"] + place * stride
            if solver.penalty:
                penalty += 0.5 * solver.penalty * _sum_of_squares(net.parameters[at : at + size])
            rate, decay = pace["weight_rate"], pace["decay"]
            _descend(net, solver, step, at, source, size, rate, decay, solver.penalty)
            if bottom > bias_row:
                _descend(net, solver, step, at + size, source + size, stride, pace["bias_rate"], 0, 0)
            if sparse:
                _clear(solver.gradient[source : source + (bottom - top) * stride])
    if net.first_knots.size and share == 0:
        _learn_inputs(net, rows.dense, picked, scratch, solver, step)
    return penalty


@kernel
def _sparse_gradient(
    gradient: Array,
    rows: Rows,
    picked: Array,
    standardiser: Array,
    deltas: Array,
    start: int,
    stop: int,
) -> None:
    for row, source in enumerate(picked):
        for at in range(rows.starts[source], rows.starts[source + 1]):
            column = np.int64(rows.columns[at])
            if start <= column < stop:
                x = rows.stored[at] * standardiser[inputs.FACTOR, column]
                inputs.add_scaled_row(gradient, column, deltas, row, x)
        if start < stop == len(gradient):
            inputs.add_scaled_row(gradient, stop - 1, deltas, row, 1.0)


@kernel
def _learn_inputs(
    net: Net, data: Array, picked: Array, scratch: Scratch, solver: Solver, step: Step
) -> None:
    here, pace = net.levels[0], solver.pace[0]
    blame = views.deltas_of(here, scratch, 0, picked.size)
    unscaled = views.unscaled_inputs(here, scratch, 0, picked.size)
    scale, table = views.scale_in(net, solver.gradient), views.table_in(net, solver.gradient)
    inputs.scale_gradient(scale, blame, unscaled, views.scale_in(net, net.parameters))
    n_plain = data.shape[1] - (net.first_knots.size - 1)
    inputs.look_up_gradient(table, data, picked, blame[:, n_plain:], net.first_knots)
    if step.closes:
        scale_at, table_at, end = here["weights_at"], net.table_at, net.parameters.size
        decay = pace["decay"]
        _descend(net, solver, step, scale_at, scale_at, table_at - scale_at, pace["bias_rate"], decay, 0)
        _descend(net, solver, step, table_at, table_at, end - table_at, pace["weight_rate"], decay, 0)
        _clear(solver.gradient[scale_at:])


@kernel
def _descend(
    net: Net,
    solver: Solver,
    step: Step,
    at: int,
    gradient_at: int,
    size: int,
    rate: float,
    decay: float,
    penalty: float,
) -> None:
    descent.descend(
        matrix_in(net.parameters, at, 1, size, 0),
        matrix_in(solver.gradient, gradient_at, 1, size, 0),
        matrix_in(solver.first_moments, at, 1, size, 0),
        matrix_in(solver.second_moments, at, 1, size, 0),
        solver.optimizer,
        solver.constants,
        step.rate * rate,
        step.decay * rate * decay,
        np.float64(penalty),
        step.total_weight,
    )


def _sum_of_squares(values: Array) -> float:
    total = values.dtype.type(0)
    for index in range(values.size):
        total += values[index] * values[index]
    return total


_sum_of_squares = kernel(_sum_of_squares, fastmath={"reassoc", "contract"})


@kernel
def _clear(values: Array) -> None:
    for index in range(values.size):
        values[index] = 0
