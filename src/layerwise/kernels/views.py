"""Named views of the flat arrays. `top` and `count` choose rows of the chunk in the scratch."""

from layerwise.kernels.compilation import view
from layerwise.kernels.records import Net, Scratch
from layerwise.kernels.simd.machine import matrix_in
from layerwise.network.architecture import EMBEDDING_WIDTH
from layerwise.network.parameters import Array

SCORES, OUTPUTS, SLOPES, TARGETS, LOSSES = range(5)


@view
def weights_into(net: Net, level: int, flat: Array) -> Array:
    """The layer that leads to a level, (inputs + 1, outputs), in parameters or their like."""
    units = net.levels[level]
    inputs = net.levels[level - 1]["size"] + 1
    return matrix_in(flat, units["weights_at"], inputs, units["size"], units["weight_stride"])


@view
def scale_in(net: Net, flat: Array) -> Array:
    inputs = net.levels[0]
    return matrix_in(
        flat, inputs["weights_at"], 1, inputs["size"], net.table_at - inputs["weights_at"]
    )


@view
def table_in(net: Net, flat: Array) -> Array:
    return matrix_in(flat, net.table_at, net.first_knots[-1], EMBEDDING_WIDTH, EMBEDDING_WIDTH)


@view
def values_of(units: Array, scratch: Scratch, top: int, count: int, ones: int) -> Array:
    """A level's values, with the column of ones if `ones` is 1."""
    start = units["values_at"] * scratch.capacity + top * units["stride"]
    return matrix_in(scratch.flat, start, count, units["size"] + ones, units["stride"])


@view
def deltas_of(units: Array, scratch: Scratch, top: int, count: int) -> Array:
    """A level's slopes f′(z) after the forward pass, and ∂loss/∂z after the backward pass."""
    start = units["deltas_at"] * scratch.capacity + top * units["stride"]
    return matrix_in(scratch.flat, start, count, units["size"], units["stride"])


@view
def unscaled_inputs(units: Array, scratch: Scratch, top: int, count: int) -> Array:
    """The inputs before their learned scale. They come first in the scratch."""
    return matrix_in(scratch.flat, top * units["stride"], count, units["size"], units["stride"])


@view
def by_output(net: Net, scratch: Scratch, part: int, top: int, count: int) -> Array:
    """One of the (outputs, rows) matrices. LOSSES has a single row."""
    outputs = net.levels[-1]["size"]
    start = (net.outputs_at + part * outputs) * scratch.capacity + top
    return matrix_in(scratch.flat, start, 1 if part == LOSSES else outputs, count, scratch.capacity)


@view
def spare_of(net: Net, scratch: Scratch, share: int) -> Array:
    start = net.spares_at * scratch.capacity + share * net.spare_size
    return matrix_in(scratch.flat, start, 1, net.spare_size, 0)
