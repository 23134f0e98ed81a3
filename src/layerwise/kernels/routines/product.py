"""The register tile at the heart of the matrix product, and the transpose that feeds it."""

from itertools import product as pairs

from layerwise.kernels.simd.code import Code, Variable, routine
from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.values import Register

# How a result meets what the target holds. SCALE applies the chain rule to stored slopes.
REPLACE, ADD, SCALE = range(3)
MERGES = (lambda old, new: new, lambda old, new: old + new, lambda old, new: old * new)


@routine
def multiply_panel(code: Code, target: Matrix, left: Matrix, right: Matrix, merge: Register) -> None:
    """Merge left @ right into a target that is at most one tile wide. `left` has any strides."""
    widths = range(1, REGISTERS.tile_vectors + 1)
    for vectors in code.switch((target.columns - 1) // code.lanes, widths):
        done = Variable(code.integer(0))
        for height in REGISTERS.tile_heights(vectors):
            for top in code.range(done.value, target.rows - (height - 1), height):
                _tile(code, target, left, right, merge, top, height, vectors)
                done.value = top + height


def _tile(
    code: Code,
    target: Matrix,
    left: Matrix,
    right: Matrix,
    merge: Register,
    top: Register,
    height: int,
    vectors: int,
) -> None:
    """Hold height × vectors sums in registers, so that each value loaded is used many times."""
    columns = range(0, vectors * code.lanes, code.lanes)
    sums = {cell: Variable(code.zeros) for cell in pairs(range(height), columns)}
    for k in code.range(0, left.columns):
        across = {column: right[Spot(k, column)] for column in columns}
        for row in range(height):
            factor = left[top + row, k].spread(right.vector)
            for column in columns:
                total = sums[row, column]
                total.value = factor.intrinsic("fmuladd", across[column], total.value)

    inside = code.first_lanes(target.columns - columns[-1])
    for combine in code.switch(merge, MERGES):
        for (row, column), total in sums.items():
            at = Spot(top + row, column, inside if column == columns[-1] else None)
            target[at] = combine(target[at], total.value)


@routine
def transpose(code: Code, target: Matrix, source: Matrix, merge: Register) -> None:
    """Merge source.T into the target, a square of vectors at a time."""
    last = source.rows - 1
    for combine in code.switch(merge, MERGES):
        for column in code.range(0, target.columns, code.lanes):
            inside = code.first_lanes(target.columns - column)
            rows = [ops.clip(column + lane, 0, last) for lane in range(code.lanes)]
            for top in code.range(0, target.rows, code.lanes):
                square = _flip([source[Spot(row, top)] for row in rows])
                for lane, vector in enumerate(square):
                    for _ in code.when(top + lane < target.rows):
                        at = Spot(top + lane, column, inside)
                        target[at] = combine(target[at], vector)


def _flip(square: list[Register]) -> list[Register]:
    """Transpose by swapping the off-diagonal blocks, at each block size in turn."""
    size = len(square)
    for block in (1 << level for level in range(size.bit_length() - 1)):
        upper = [size + lane - block if lane & block else lane for lane in range(size)]
        lower = [lane + block for lane in upper]
        for row in (row for row in range(size) if not row & block):
            a, b = square[row], square[row + block]
            square[row], square[row + block] = a.shuffle(b, upper), a.shuffle(b, lower)
    return square
