"""Gradients from the deltas, and the optimizer's update.

Threads can meet in two ways. Where the weights are the larger part, each thread works out the
gradient of its own weights from everyone's rows. Where the rows are, each sums a gradient of all
weights over its own rows (`add_gradient`), and these are pooled. `learn` ends the step either way.
"""

from typing import NamedTuple

import numpy as np

from layerwise.kernels import views
from layerwise.kernels.compilation import inlined, kernel
from layerwise.kernels.product import NO_TWINS, distance, multiply
from layerwise.kernels.records import Net, Rows, Scratch, Solver
from layerwise.kernels.routines import inputs
from layerwise.kernels.routines.descent import add_block, clear, descend, sum_squares
from layerwise.kernels.routines.product import ADD, REPLACE
from layerwise.kernels.team import share_of
from layerwise.network.parameters import Array

BLOCK_ROWS = 48  # whole tiles and whole cache lines
BLOCK_ELEMENTS = 6144
CACHED_PARAMETERS = 16_000  # fewer stay in the cache, so fetching them early gains nothing
TARGET_ONLY = (1, 0, 0)  # as twins: a byte further on is the same cache line


class Step(NamedTuple):
    rate: float
    decay: float
    dropout: float
    dropout_key: int
    total_weight: float
    opens: bool  # this chunk is the first of its batch
    closes: bool  # and/or the last


@kernel
def add_gradient(
    net: Net, scratch: Scratch, top: int, count: int, solver: Solver, step: Step, share: int
) -> None:
    spare, merge = views.spare_of(net, scratch, share), REPLACE if step.opens else ADD
    for level in range(1, net.levels.size):
        below = views.values_of(net.levels[level - 1], scratch, top, count, 1)
        deltas = views.deltas_of(net.levels[level], scratch, top, count)
        gradient = views.weights_into(net, level, solver.gradients[share])
        multiply(
            gradient, below.T, deltas, merge, TARGET_ONLY, spare, net.skips_zeros and level == 1
        )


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

    A block of the gradient is used while it is still in the nearest cache, and where it need not
    be kept, the next block takes its place there.
    """
    count, spare, penalty = picked.size, views.spare_of(net, scratch, share), 0.0
    pooled = len(solver.gradients) > 1
    for level in range(1, net.levels.size):
        here = net.levels[level]
        below = views.values_of(net.levels[level - 1], scratch, 0, count, 1)
        deltas = views.deltas_of(here, scratch, 0, count)
        weights = views.weights_into(net, level, net.parameters)
        gradient = views.weights_into(net, level, solver.gradients[share * pooled])
        start, stop = share_of(len(weights), 8, share, shares)
        sparse = level == 1 and rows.starts.size > 0
        kept = sparse or pooled or not (step.opens and step.closes)
        if sparse:
            _sparse_gradient(gradient, rows, picked, net.standardiser, deltas, start, stop)

        height = BLOCK_ROWS * max(1, BLOCK_ELEMENTS // (BLOCK_ROWS * here["weight_stride"]))
        unstored = count == 1 and not kept  # one row's gradient is worked out as it is used
        height = len(weights) if unstored else height
        for top in range(start, stop, height):
            block = weights[top : min(top + height, stop)]
            factors, summed = below[:0], gradient[top if kept else start :][: len(block)]
            if pooled:
                _pool(summed, solver, share, shares if step.closes else 0)
            elif unstored:
                factors, summed = below[:, top:], deltas
            elif not sparse:
                twins = _twins(net, solver, distance(summed, block)) if step.closes else NO_TWINS
                merge = REPLACE if step.opens else ADD
                left, skips = below.T[top : top + len(block)], net.skips_zeros and level == 1
                multiply(summed, left, deltas, merge, twins, spare, skips)
            if step.closes:
                n_weights = min(len(block), len(weights) - 1 - top)  # the last row is of biases
                penalty += _penalty(solver, block[:n_weights], spare)
                _update(net, solver, step, level, block, n_weights, factors, summed)
                if sparse:
                    clear(summed)
    if net.first_knots.size and share == 0:
        _learn_inputs(net, rows.dense, picked, scratch, solver, step)
    return penalty


@inlined
def _pool(summed: Array, solver: Solver, share: int, shares: int) -> None:
    for other in range(shares):
        if other != share:
            add_block(summed, (other - share) * solver.gradients.strides[0])


@inlined
def _penalty(solver: Solver, weights: Array, spare: Array) -> float:
    if not solver.penalty:
        return 0.0
    sum_squares(spare, weights)
    return 0.5 * solver.penalty * spare[0, 0]


@inlined
def _update(
    net: Net,
    solver: Solver,
    step: Step,
    level: int,
    block: Array,
    n_weights: int,
    factors: Array,
    summed: Array,
) -> None:
    """Step a block's weights, and then any biases, which have no decay and no penalty."""
    pace, weights, biases = solver.pace[level], block[:n_weights], block[n_weights:]
    rate, decay = pace["weight_rate"], pace["decay"]
    _descend(net, solver, step, weights, factors, summed, rate, decay, solver.penalty)
    if len(biases):
        rest, rate = summed if len(factors) else summed[n_weights:], pace["bias_rate"]
        _descend(net, solver, step, biases, factors[:, n_weights:], rest, rate, 0.0, 0.0)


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
    scale = views.scale_in(net, solver.gradients[0])
    table = views.table_in(net, solver.gradients[0])
    inputs.scale_gradient(scale, blame, unscaled, views.scale_in(net, net.parameters))
    n_plain = data.shape[1] - (net.first_knots.size - 1)
    inputs.look_up_gradient(table, data, picked, blame[:, n_plain:], net.first_knots)
    if step.closes:
        inputs.spread_gradient(table, net.first_knots, solver.ties)
        stored, decay = blame[:0], pace["decay"]
        scales, tables = views.scale_in(net, net.parameters), views.table_in(net, net.parameters)
        _descend(net, solver, step, scales, stored, scale, pace["bias_rate"], decay, 0.0)
        _descend(net, solver, step, tables, stored, table, pace["weight_rate"], decay, 0.0)
        clear(scale)
        clear(table)


@kernel
def _twins(net: Net, solver: Solver, to_weights: int) -> tuple[int, int, int]:
    if net.parameters.size < CACHED_PARAMETERS:
        return NO_TWINS
    first = distance(net.parameters, solver.first_moments)
    second = distance(net.parameters, solver.second_moments)
    return to_weights, first and to_weights + first, second and to_weights + second


@kernel
def _descend(
    net: Net,
    solver: Solver,
    step: Step,
    weights: Array,
    left: Array,
    right: Array,
    rate: float,
    decay: float,
    penalty: float,
) -> None:
    moments = (
        distance(net.parameters, solver.first_moments),
        distance(net.parameters, solver.second_moments),
    )
    rate, decay = step.rate * rate, step.decay * rate * decay
    descend(
        weights,
        left,
        right,
        moments,
        solver.optimizer,
        solver.constants,
        rate,
        decay,
        penalty,
        step.total_weight,
    )
