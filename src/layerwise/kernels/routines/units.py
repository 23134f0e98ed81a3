"""Activations and dropout, over a matrix of units."""

from layerwise.formulas.activations import ACTIVATIONS, dropout_factor
from layerwise.kernels.simd.code import Code
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import routine
from layerwise.kernels.simd.values import INT32, Register


@routine
def activate(code: Code, values: Matrix, nets: Matrix, kind: Register) -> None:
    for activation in code.switch(kind, ACTIVATIONS.values()):
        for at in code.everywhere(values):
            values[at] = activation.value(ops, nets[at])


@routine
def activate_with_slopes(
    code: Code, values: Matrix, slopes: Matrix, nets: Matrix, kind: Register
) -> None:
    """Keep f′(z) too, while z is at hand. The backward pass then only multiplies by it."""
    for activation in code.switch(kind, ACTIVATIONS.values()):
        for at in code.everywhere(values):
            z = nets[at]
            a = activation.value(ops, z)
            values[at], slopes[at] = a, activation.slope(ops, z, a)


@routine
def drop_out(
    code: Code, values: Matrix, slopes: Matrix, rate: Register, key: Register, top: Register
) -> None:
    """Silence units at random. A hash of each unit's place is the same on any number of threads."""
    for row in code.range(0, values.rows):
        row_key = _hash(_hash(key.convert("trunc", INT32)) + (top + row).convert("trunc", INT32))
        for at in code.along(values, row):
            factor = dropout_factor(ops, _uniform(code, row_key, at), rate)
            values[at], slopes[at] = values[at] * factor, slopes[at] * factor


def _uniform(code: Code, row_key: Register, at: Spot) -> Register:
    bits = _hash(row_key + at.column.convert("trunc", INT32) + code.lane_numbers)
    return (bits >> 8).convert("sitofp", code.real) * 2**-24


def _hash(x: Register) -> Register:
    """The finaliser of Austin Appleby's MurmurHash3."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)
