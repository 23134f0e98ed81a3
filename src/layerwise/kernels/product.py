"""The matrix product, for operands in either orientation."""

import numpy as np

from layerwise.kernels.compilation import kernel
from layerwise.kernels.records import TALLEST
from layerwise.kernels.routines.product import REPLACE, list_terms, multiply_panel, transpose
from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.machine import lanes_of, matrix_in
from layerwise.network.parameters import Array

TILE_VECTORS = REGISTERS.tile_vectors


NO_TWINS = (0, 0, 0)


@kernel
def is_narrow(target: Array) -> bool:
    """Vectors along so few columns would be mostly padding, so (A B)ᵀ = Bᵀ Aᵀ is used instead."""
    return 2 * target.shape[1] <= lanes_of(target) <= 2 * target.shape[0]


@kernel
def distance(start: Array, end: Array) -> int:
    return int(np.int64(end.ctypes.data) - np.int64(start.ctypes.data))


@kernel
def multiply(
    target: Array,
    left: Array,
    right: Array,
    merge: int,
    twins: tuple[int, ...],
    spare: Array,
    skips_zeros: bool,
) -> None:
    """Merge left @ right into the target.

    Every path adds the same terms in the same order, so the bits do not depend on how rows are
    shared out. `spare` holds a panel of depth + lanes rows or else, to skip the zeros of `left`,
    each tile's list of terms. Skipping is only for a product that needs no turning.
    """
    lanes = lanes_of(target)
    panel = TILE_VECTORS * lanes
    narrow = is_narrow(target)
    if narrow:
        left, right = right.T, left.T
    height, depth = left.shape
    n_lists = 1 if height == 1 else height // TALLEST
    terms = matrix_in(spare, 0, n_lists * skips_zeros, depth + 1, depth + 1)
    if skips_zeros:
        list_terms(terms, left)
    for start in range(0, right.shape[1], panel):
        part = right[:, start : start + panel]
        width = part.shape[1]
        if part.strides[1] != part.itemsize:
            packed = matrix_in(spare, lanes * panel, depth, width, panel)
            transpose(packed, part.T, REPLACE)
            part = packed
        if narrow:
            flipped = matrix_in(spare, 0, height, width, panel)
            multiply_panel(flipped, left, part, REPLACE, NO_TWINS, terms)
            transpose(target[start : start + width], flipped, merge)
        else:
            multiply_panel(target[:, start : start + width], left, part, merge, twins, terms)
