"""The matrix product, for operands in either orientation."""

from layerwise.kernels.compilation import kernel
from layerwise.kernels.routines.product import REPLACE, multiply_panel, transpose
from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.machine import lanes_of, matrix_in
from layerwise.network.parameters import Array

TILE_VECTORS = REGISTERS.tile_vectors


@kernel
def multiply(target: Array, left: Array, right: Array, merge: int, spare: Array) -> None:
    """Merge left @ right into the target.

    Every path adds the same terms in the same order, so the bits do not depend on how rows are
    shared out. `spare` holds a panel of depth + lanes rows.
    """
    lanes = lanes_of(target)
    panel = TILE_VECTORS * lanes
    rows, columns = target.shape
    # Vectors along a few columns would be mostly padding: use (A B)ᵀ = Bᵀ Aᵀ instead.
    narrow = 2 * columns <= lanes <= 2 * rows
    if narrow:
        left, right = right.T, left.T
    height, depth = left.shape
    for start in range(0, right.shape[1], panel):
        part = right[:, start : start + panel]
        width = part.shape[1]
        if part.strides[1] != part.itemsize:
            packed = matrix_in(spare, lanes * panel, depth, width, panel)
            transpose(packed, part.T, REPLACE)
            part = packed
        if narrow:
            flipped = matrix_in(spare, 0, height, width, panel)
            multiply_panel(flipped, left, part, REPLACE)
            transpose(target[start : start + width], flipped, merge)
        else:
            multiply_panel(target[:, start : start + width], left, part, merge)
