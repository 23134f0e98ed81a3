"""The compiled forward and backward passes, over the picked rows, from row `top` of the scratch.

`network.passes` says the same in NumPy.
"""

import numpy as np

from layerwise.kernels import views
from layerwise.kernels.compilation import kernel
from layerwise.kernels.product import NO_TWINS, distance, is_narrow, multiply
from layerwise.kernels.records import Answers, Net, Rows, Scratch
from layerwise.kernels.routines import inputs, outputs, units
from layerwise.kernels.routines.product import (
    FUSE,
    FUSE_WITH_SLOPES,
    FUSED,
    REPLACE,
    SCALE,
    transpose,
)
from layerwise.network.parameters import Array


@kernel
def forward(
    net: Net,
    rows: Rows,
    queue: Array,
    count: int,
    scratch: Scratch,
    top: int,
    spare: Array,
    pace: Array,
    dropout: float,
    key: int,
) -> None:
    """Leave the scores of the first `count` rows of the queue in the scratch.

    With a `pace` to train at, keep each level's slopes too.
    """
    last, sparse, training = net.levels.size - 1, rows.starts.size > 0, pace.size > 0
    for level in range(np.int64(sparse), last + 1):
        here = net.levels[level]
        values = views.values_of(here, scratch, top, count, 0)
        slopes = views.deltas_of(here, scratch, top, count)
        weights = views.weights_into(net, level, net.parameters)
        rate = dropout * pace[level]["dropout"] if training else 0.0
        if level == 0:
            _take_in(net, rows.dense, queue, scratch, top, values)
            activated = rate == 0
        elif level == 1 and sparse:
            _multiply_sparse(values, rows, queue[:count], net.standardiser, weights)
            activated = False
        else:
            below = views.values_of(net.levels[level - 1], scratch, top, count, 1)
            for row in range(count):
                below[row, -1] = 1
            activated = here["activation"] == FUSED and level < last and not is_narrow(values)
            merge = REPLACE if not activated else FUSE_WITH_SLOPES if training else FUSE
            twins = (distance(values, slopes) * training, 0, 0)
            multiply(values, below, weights, merge, twins, spare, net.skips_zeros and level == 1)

        if level == last:
            scores = views.by_output(net, scratch, views.SCORES, top, count)
            transpose(scores, values, REPLACE)
            if net.normalised:
                outputs.log_softmax(scores)
            return
        if training and not activated:
            units.activate_with_slopes(values, slopes, values, here["activation"])
        elif not activated:
            units.activate(values, values, here["activation"])
        if rate > 0:
            units.drop_out(values, slopes, rate, key * last + level, top)


@kernel
def _take_in(
    net: Net, data: Array, queue: Array, scratch: Scratch, top: int, values: Array
) -> None:
    if net.first_knots.size == 0:
        inputs.gather(values, data, queue, net.standardiser)
        return
    unscaled = views.unscaled_inputs(net.levels[0], scratch, top, len(values))
    n_plain = data.shape[1] - (net.first_knots.size - 1)
    inputs.gather(unscaled[:, :n_plain], data, queue, net.standardiser)
    table = views.table_in(net, net.parameters)
    inputs.look_up(unscaled[:, n_plain:], data, queue[: len(values)], table, net.first_knots)
    inputs.scale_columns(values, unscaled, views.scale_in(net, net.parameters))


@kernel
def _multiply_sparse(
    nets: Array, rows: Rows, picked: Array, standardiser: Array, weights: Array
) -> None:
    for row, source in enumerate(picked):
        for unit in range(nets.shape[1]):
            nets[row, unit] = weights[-1, unit]
        for at in range(rows.starts[source], rows.starts[source + 1]):
            column = np.int64(rows.columns[at])
            x = rows.stored[at] * standardiser[inputs.FACTOR, column]
            inputs.add_scaled_row(nets, row, weights, column, x + (x - x))  # infinity becomes NaN


@kernel
def judge(net: Net, answers: Answers, picked: Array, scratch: Scratch, top: int) -> float:
    """Return the rows' weighted loss, and leave ∂loss/∂z as the output's deltas."""
    count, last = picked.size, net.levels[-1]
    scores = views.by_output(net, scratch, views.SCORES, top, count)
    values = views.by_output(net, scratch, views.OUTPUTS, top, count)
    slopes = views.by_output(net, scratch, views.SLOPES, top, count)
    targets = views.by_output(net, scratch, views.TARGETS, top, count)
    losses = views.by_output(net, scratch, views.LOSSES, top, count)
    outputs.gather_answers(targets, losses, answers.targets, answers.weights, picked)
    units.activate_with_slopes(values, slopes, scores, last["activation"])
    outputs.compare(losses, slopes, scores, values, targets, net.loss, net.loss_parameter)
    if net.coupled:
        outputs.couple_softmax(slopes, values)
    transpose(views.deltas_of(last, scratch, top, count), slopes, REPLACE)
    total = 0.0
    for row in range(count):
        total += losses[0, row]
    return total


@kernel
def backward(
    net: Net, scratch: Scratch, top: int, count: int, spare: Array, inputs_dropped: bool
) -> None:
    """Pass the deltas down: each level's slopes are multiplied by the blame from above."""
    lowest = 0 if net.first_knots.size else 1
    for level in range(net.levels.size - 2, lowest - 1, -1):
        deltas = views.deltas_of(net.levels[level], scratch, top, count)
        above = views.deltas_of(net.levels[level + 1], scratch, top, count)
        weights = views.weights_into(net, level + 1, net.parameters)[:-1]
        merge = SCALE if level or inputs_dropped else REPLACE
        multiply(deltas, above, weights.T, merge, NO_TWINS, spare, False)
