"""The plain records that Python hands to the kernels."""

from typing import NamedTuple

import numpy as np

from layerwise.network.parameters import Array

TALLEST = 6  # rows in a tile of the matrix product
TILE_HEIGHTS = (TALLEST, 4, 3, 2, 1)  # with those for the rows left over

# One level of units: the inputs, or a layer's. Each level has values and deltas in the scratch
# array, at an offset counted per row of capacity. A column of ones after the values meets the row
# of biases after the next layer's weights, so the matrix product applies and trains biases too.
LEVEL = np.dtype(
    [
        (name, np.int64)
        for name in (
            "size",
            "activation",
            "stride",
            "values_at",
            "deltas_at",
            "weights_at",  # of the layer that leads here; for the inputs, of their scale
            "weight_stride",
        )
    ]
)

# How one level is trained. For the inputs, the "weights" are the tables and the "biases" the scale.
PACE = np.dtype(
    [(name, np.float64) for name in ("weight_rate", "bias_rate", "decay", "dropout")],
)

# The columns of a schedule, which has a row for each step. WEIGHT is the batch's total row weight.
RATE, DECAY, DROPOUT, WEIGHT = range(4)


class Net(NamedTuple):
    parameters: Array
    levels: Array
    standardiser: Array  # (2, columns): a shift and a factor
    first_knots: Array  # each table's first row, then the end; empty without a learned stage
    table_at: int
    outputs_at: int  # per row of capacity: where the (outputs, rows) matrices start
    spares_at: int  # per row of capacity: where the threads' private areas start
    spare_size: int
    loss: int
    loss_parameter: float
    normalised: bool  # the output is softmax
    coupled: bool  # and the loss is not its own, so the chain rule must pass through it
    skips_zeros: bool = False  # among the inputs, in the first layer's products


class Rows(NamedTuple):
    """Inputs, dense or in CSR form. The other form is empty."""

    dense: Array
    starts: Array
    columns: Array
    stored: Array


class Answers(NamedTuple):
    targets: Array  # (rows, outputs), or (rows, 1) class numbers for softmax
    weights: Array  # empty when all rows count alike


class Scratch(NamedTuple):
    flat: Array
    capacity: int  # rows


class Solver(NamedTuple):
    optimizer: int
    constants: Array
    penalty: float
    pace: Array
    ties: Array  # (tables, EMBEDDING_WIDTH), or no rows
    gradients: Array  # one like the parameters, or one for each thread if they are pooled
    first_moments: Array
    second_moments: Array


class Pass(NamedTuple):
    """One pass over rows. A batch larger than the scratch is taken in several chunks."""

    order: Array
    batch_size: int
    schedule: Array
    first_key: int  # for dropout
    losses: Array  # (threads, PADDING): each share adds its part to the first column
