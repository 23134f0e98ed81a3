"""The optimizer's step, over a block of parameters."""

from collections.abc import Iterator

from layerwise.formulas.optimizers import OPTIMIZERS, Constants, decayed
from layerwise.kernels.simd.code import Code, Variable
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import routine
from layerwise.kernels.simd.values import Register


@routine
def descend(
    code: Code,
    weights: Matrix,
    left: Matrix,
    right: Matrix,
    twins: list[Register],
    kind: Register,
    constants: Matrix,
    rate: Register,
    decay: Register,
    penalty: Register,
    total_weight: Register,
) -> None:
    """Update rows of weights, whose moments lie at the distances `twins`.

    The summed gradient is `right`, or for a batch of one row the outer product of `left` and
    `right`, which is then never stored. Padding has no gradient, so it stays zero.
    """
    known = Constants(*(constants[0, index] for index in range(len(Constants._fields))))
    to_mean = 1 / total_weight
    for optimizer in code.switch(kind, OPTIMIZERS.values()):
        stores = [weights.twin(distance) for distance in twins[: optimizer.n_moments]]
        # Then a weight with no gradient stays as it is, and an input of zero leaves its row alone.
        idle = decay.equals(0) & penalty.equals(0) & code.integer(len(stores)).equals(0)
        for at, summed in _gradients(code, weights, left, right, idle):
            weight = weights[at]
            gradient = (summed + penalty * weight) * to_mean
            change, moments = optimizer.rule(ops, gradient, [s[at] for s in stores], rate, known)
            weights[at] = decayed(weight, change, decay)
            for store, moment in zip(stores, moments, strict=True):
                store[at] = moment


def _gradients(
    code: Code, weights: Matrix, left: Matrix, right: Matrix, skip_zeros: Register
) -> Iterator[tuple[Spot, Register]]:
    for outer in code.either(left.rows > 0):
        if not outer:
            yield from ((at, right[at]) for at in _with_padding(code, weights))
            continue
        for row in code.range(0, weights.rows):
            factor = left[0, row]
            for _ in code.when((skip_zeros & factor.equals(0)).equals(0)):
                yield from ((at, factor * right[at.in_row(0)]) for at in code.along(weights, row))


@routine
def sum_squares(code: Code, result: Matrix, weights: Matrix) -> None:
    # Taking turns among several sums hides the latency of each.
    sums = [Variable(code.zeros) for _ in range(4)]
    for at in _with_padding(code, weights):
        turned = [*(total.value for total in sums[1:]), sums[0].value + weights[at] * weights[at]]
        for total, value in zip(sums, turned, strict=True):
            total.value = value
    result[0, 0] = sum((total.value for total in sums), code.zeros).total()


@routine
def add_block(code: Code, gradient: Matrix, distance: Register) -> None:
    """Add the same block of another thread's gradient."""
    for at in _with_padding(code, gradient):
        gradient[at] += gradient.twin(distance)[at]


@routine
def clear(code: Code, gradient: Matrix) -> None:
    for at in _with_padding(code, gradient):
        gradient[at] = code.zeros


def _with_padding(code: Code, block: Matrix) -> Iterator[Spot]:
    """Visit a block's rows and their padding, which are one run of memory."""
    length = block.rows * block.row_stride // block.itemsize
    return (Spot(0, column) for column in code.range(0, length, code.lanes))
