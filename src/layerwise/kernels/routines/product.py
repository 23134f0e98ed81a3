"""The register tile at the heart of the matrix product, and the transpose that feeds it."""

from collections.abc import Iterator
from functools import reduce
from itertools import product as pairs
from operator import or_

from layerwise.formulas.activations import ACTIVATIONS
from layerwise.kernels.records import TALLEST, TILE_HEIGHTS
from layerwise.kernels.simd.code import Code, Variable
from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import routine
from layerwise.kernels.simd.values import INT64, Register

# How a result meets its target. SCALE applies the chain rule to stored slopes. The last two apply
# the activation that is so cheap that a pass of its own would cost more than its arithmetic.
REPLACE, ADD, SCALE, FUSE, FUSE_WITH_SLOPES = MERGES = range(5)
FUSED_NAME = "relu"
FUSED = list(ACTIVATIONS).index(FUSED_NAME)


def _merge(how: int, target: Matrix, twins: list[Register], at: Spot, result: Register) -> None:
    if how in (ADD, SCALE):
        target[at] = target[at] + result if how == ADD else target[at] * result
    elif how in (FUSE, FUSE_WITH_SLOPES):
        activation = ACTIVATIONS[FUSED_NAME]
        target[at] = value = activation.value(ops, result)
        if how == FUSE_WITH_SLOPES:
            target.twin(twins[0])[at] = activation.slope(ops, result, value)
    else:
        target[at] = result


@routine
def multiply_panel(
    code: Code,
    target: Matrix,
    left: Matrix,
    right: Matrix,
    merge: Register,
    twins: list[Register],
    terms: Matrix,
) -> None:
    """Merge left @ right into a target that is at most one tile wide. `left` has any strides.

    `twins` are the distances, or 0, to matrices laid out like the target that are written next:
    slopes, or weights and their moments. Fetching them here hides the wait behind the arithmetic.
    `terms` is from `list_terms`, or has no rows.
    """
    widths = range(1, REGISTERS.tile_vectors + 1)
    for vectors in code.switch((target.columns - 1) // code.lanes, widths):
        columns = range(0, vectors * code.lanes, code.lanes)
        done = Variable(code.integer(0))
        # A tile of one row waits on its own sums, so take seven rows as four and three.
        seven = ops.where((target.rows % TALLEST).equals(1), code.integer(2), 0)
        for height, listed in _kinds_of_tile(code, left, terms):
            stop = target.rows - (height - 1) - (seven if height == TALLEST else 0)
            for top in code.range(done.value, stop, height):
                _fetch_twins(code, target, twins, top, height, columns)
                depths = (
                    _listed(code, terms, top // TALLEST) if listed else code.range(0, left.columns)
                )
                sums = _tile(code, left, right, depths, top, height, columns)
                inside = code.first_lanes(target.columns - columns[-1])
                for how in code.switch(merge, MERGES):
                    for (row, column), total in sums.items():
                        at = Spot(top + row, column, inside if column == columns[-1] else None)
                        _merge(how, target, twins, at, total.value)
                done.value = top + height


def _fetch_twins(
    code: Code, target: Matrix, twins: list[Register], top: Register, height: int, columns: range
) -> None:
    for _ in code.when(twins[0].differs(0)):
        for row in code.range(top, top + height):
            for distance, column in pairs(twins, columns):
                target.twin(distance).prefetch(Spot(row, column), to_write=True)


def _tile(
    code: Code,
    left: Matrix,
    right: Matrix,
    depths: Iterator[Register],
    top: Register,
    height: int,
    columns: range,
) -> dict[tuple[int, int], Variable]:
    """Hold all of a tile's sums in registers, so that each value loaded is used many times."""
    sums = {cell: Variable(code.zeros) for cell in pairs(range(height), columns)}
    for k in depths:
        across = {column: right[Spot(k, column)] for column in columns}
        for row in range(height):
            factor = left[top + row, k].spread(right.vector)
            for column in columns:
                total = sums[row, column]
                total.value = factor.intrinsic("fmuladd", across[column], total.value)
    return sums


def _kinds_of_tile(code: Code, left: Matrix, terms: Matrix) -> Iterator[tuple[int, bool]]:
    """Yield each height, and whether the tile takes only its listed terms."""
    yield from ((TALLEST, listed) for listed in code.either(terms.rows > 0))
    yield from ((height, False) for height in TILE_HEIGHTS[1:-1])
    yield from ((1, listed) for listed in code.either((terms.rows > 0) & left.rows.equals(1)))


def _listed(code: Code, terms: Matrix, tile: Register) -> Iterator[Register]:
    terms = terms.as_integers()
    for at in code.range(0, terms[tile, terms.columns - 1].convert("sext", INT64)):
        yield terms[tile, at].convert("sext", INT64)


@routine
def list_terms(code: Code, terms: Matrix, left: Matrix) -> None:
    """For each of the tallest tiles, or a lone row, list the columns that are not all zero there.

    The others add nothing to its sums. A list's length goes in the last column.
    """
    terms, bits = terms.as_integers(), left.as_integers()
    for lone in code.either(left.rows.equals(1)):
        height = 1 if lone else TALLEST
        for tile in code.range(0, terms.rows):
            count = Variable(code.integer(0))
            for k in code.range(0, left.columns):
                any_set = reduce(or_, (bits[tile * height + row, k] for row in range(height)))
                terms[tile, count.value] = k.convert("trunc", terms.element)  # kept if counted
                count.value += any_set.differs(0).convert("zext", INT64)
            terms[tile, left.columns] = count.value.convert("trunc", terms.element)


@routine
def transpose(code: Code, target: Matrix, source: Matrix, merge: Register) -> None:
    """Merge source.T into the target, a square of vectors at a time."""
    last = source.rows - 1
    for how in code.switch(merge, MERGES[:FUSE]):
        for column in code.range(0, target.columns, code.lanes):
            inside = code.first_lanes(target.columns - column)
            rows = [ops.clip(column + lane, 0, last) for lane in range(code.lanes)]
            for top in code.range(0, target.rows, code.lanes):
                square = _flip([source[Spot(row, top)] for row in rows])
                for lane, vector in enumerate(square):
                    for _ in code.when(top + lane < target.rows):
                        _merge(how, target, [], Spot(top + lane, column, inside), vector)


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
