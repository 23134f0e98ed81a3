"""The optimizer's step, over a block of parameters."""

from layerwise.formulas.optimizers import OPTIMIZERS, Constants, decayed
from layerwise.kernels.simd.code import Code, routine
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.values import Register


@routine
def descend(
    code: Code,
    weights: Matrix,
    summed_gradient: Matrix,
    first_moments: Matrix,
    second_moments: Matrix,
    kind: Register,
    constants: Matrix,
    rate: Register,
    decay: Register,
    penalty: Register,
    total_weight: Register,
) -> None:
    """Update flat arrays of whole vectors. Padding has no gradient, so it stays zero."""
    known = Constants(*(constants[0, index] for index in range(len(Constants._fields))))
    to_mean = 1 / total_weight
    for optimizer in code.switch(kind, OPTIMIZERS.values()):
        stores = (first_moments, second_moments)[: optimizer.n_moments]
        for column in code.range(0, weights.columns, code.lanes):
            at = Spot(0, column)
            weight = weights[at]
            gradient = (summed_gradient[at] + penalty * weight) * to_mean
            change, moments = optimizer.rule(ops, gradient, [s[at] for s in stores], rate, known)
            weights[at] = decayed(weight, change, decay)
            for store, moment in zip(stores, moments, strict=True):
                store[at] = moment
