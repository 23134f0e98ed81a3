"""Bringing rows into the network: dense, sparse, or as positions in learned tables."""

from collections.abc import Iterator

from llvmlite import ir

from layerwise.kernels.simd.code import Code, Variable
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import routine
from layerwise.kernels.simd.values import INT64, Register
from layerwise.network.architecture import EMBEDDING_WIDTH

VALUES_AHEAD = 1024  # how far ahead shuffled rows are fetched
SHIFT, FACTOR = range(2)  # the rows of a standardiser


@routine
def gather(code: Code, batch: Matrix, data: Matrix, queue: Matrix, standardiser: Matrix) -> None:
    """Standardise the queue's first rows. Infinity becomes NaN, which reaches the outputs."""
    rows_ahead = ops.clip(code.integer(VALUES_AHEAD) // data.columns, 1, VALUES_AHEAD // 32)
    for row in code.range(0, batch.rows):
        source = queue[0, row]
        upcoming = queue[0, ops.clip(row + rows_ahead, 0, queue.columns - 1)]
        data.prefetch((upcoming, data.columns - 1))
        for at in code.along(batch, row):
            data.prefetch(at.in_row(upcoming))
            x = data.read_exactly(at.in_row(source))
            shift, factor = (standardiser[at.in_row(part)] for part in (SHIFT, FACTOR))
            batch[at] = (x - shift) * factor + 0 * x


@routine
def summarise_columns(code: Code, summary: Matrix, data: Matrix) -> None:
    for at in code.everywhere(data):
        x = data.read_exactly(at)
        least, greatest, squares = (Spot(part, at.column) for part in range(3))
        summary[least] = ops.where(x < summary[least], x, summary[least])
        summary[greatest] = ops.where(x > summary[greatest], x, summary[greatest])
        summary[squares] += x * x


@routine
def add_scaled_row(
    code: Code, target: Matrix, row: Register, source: Matrix, source_row: Register, by: Register
) -> None:
    """What one stored value of a sparse row contributes, forwards or backwards."""
    for at in code.along(target, row):
        target[at] += by * source[at.in_row(source_row)]


@routine
def look_up(
    code: Code, found: Matrix, data: Matrix, picked: Matrix, table: Matrix, first_knots: Matrix
) -> None:
    entry = ir.VectorType(code.real, EMBEDDING_WIDTH)
    for at, below, fraction in _positions(code, data, picked, first_knots):
        low, high = (table.read(Spot(knot, 0), entry) for knot in (below, below + 1))
        found[at] = low + fraction * (high - low)


@routine
def look_up_gradient(
    code: Code, gradient: Matrix, data: Matrix, picked: Matrix, blame: Matrix, first_knots: Matrix
) -> None:
    entry = ir.VectorType(code.real, EMBEDDING_WIDTH)
    for at, below, fraction in _positions(code, data, picked, first_knots):
        whole = blame.read(at, entry)
        for knot, part in ((below, 1 - fraction), (below + 1, fraction)):
            gradient[Spot(knot, 0)] = gradient.read(Spot(knot, 0), entry) + part * whole


@routine
def spread_gradient(code: Code, gradient: Matrix, first_knots: Matrix, ties: Matrix) -> None:
    """Share each knot's gradient with its neighbours, upwards and then downwards.

    A curve then learns its broad shape first and its detail later, as early stopping needs.
    """
    entry = ir.VectorType(code.real, EMBEDDING_WIDTH)
    for slot in code.range(0, ties.rows):
        first, end = first_knots[0, slot], first_knots[0, slot + 1]
        tie = ties.read(Spot(slot, 0), entry)
        for start, direction in ((first, 1), (end - 1, -1)):
            carried = Variable(gradient.read(Spot(start, 0), entry))
            for offset in code.range(1, end - first):
                at = Spot(start + direction * offset, 0)
                gradient[at] = carried.value = gradient.read(at, entry) + tie * carried.value


def _positions(
    code: Code, data: Matrix, picked: Matrix, first_knots: Matrix
) -> Iterator[tuple[Spot, Register, Register]]:
    """Visit each position: where its values go, the knot below it, and the way to the next."""
    n_slots = first_knots.columns - 1
    for row in code.range(0, picked.columns):
        source = picked[0, row]
        for slot in code.range(0, n_slots):
            first = first_knots[0, slot]
            last = first_knots[0, slot + 1] - first - 1
            position = data[source, data.columns - n_slots + slot]
            # NaN fails this test too, so no input can point outside the table.
            position = ops.where(position > 0, position, 0)
            position = ops.clip(position, 0, last.convert("sitofp", code.real))
            below = ops.clip(position.convert("fptosi", INT64), 0, last - 1)
            fraction = position - below.convert("sitofp", code.real)
            yield Spot(row, slot * EMBEDDING_WIDTH), first + below, fraction


@routine
def scale_columns(code: Code, scaled: Matrix, values: Matrix, scale: Matrix) -> None:
    for at in code.everywhere(scaled):
        scaled[at] = values[at] * scale[at.in_row(0)]


@routine
def scale_gradient(
    code: Code, gradient: Matrix, blame: Matrix, values: Matrix, scale: Matrix
) -> None:
    """Add the scales' gradient, and pass the blame back through them."""
    for columns in code.along(gradient):
        total = Variable(gradient[columns])
        for row in code.range(0, blame.rows):
            at = columns.in_row(row)
            total.value += blame[at] * values[at]
            blame[at] *= scale[columns]
        gradient[columns] = total.value
