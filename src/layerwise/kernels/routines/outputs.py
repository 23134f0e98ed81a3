"""Softmax and losses. Matrices here are (outputs, rows), so that a vector spans many rows."""

from collections.abc import Iterator

from layerwise.formulas.losses import LOSSES
from layerwise.kernels.simd.code import Code, Variable
from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import routine
from layerwise.kernels.simd.values import Register


def _each_output(code: Code, matrix: Matrix, rows: Spot) -> Iterator[Spot]:
    return (rows.in_row(output) for output in code.range(0, matrix.rows))


@routine
def gather_answers(
    code: Code, targets: Matrix, weights: Matrix, answers: Matrix, given: Matrix, picked: Matrix
) -> None:
    """Copy the picked rows' targets and weights. A lone class number becomes a one-hot column."""
    for rows in code.along(weights):
        weights[rows] = code.zeros + 1
    for _ in code.when(given.columns > 0):
        for row in code.range(0, picked.columns):
            weights[0, row] = given[0, picked[0, row]]

    for output in code.range(0, answers.columns):
        for row in code.range(0, picked.columns):
            targets[output, row] = answers[picked[0, row], output]
    for _ in code.when(answers.columns < targets.rows):
        for rows in code.along(targets):
            classes = targets[rows]
            for at in _each_output(code, targets, rows):
                is_class = classes.equals(at.row.convert("sitofp", code.real))
                targets[at] = ops.where(is_class, 1, code.zeros)


@routine
def log_softmax(code: Code, scores: Matrix) -> None:
    for rows in code.along(scores):
        largest, total = Variable(scores[rows]), Variable(code.zeros)
        for at in _each_output(code, scores, rows):
            largest.value = ops.where(scores[at] > largest.value, scores[at], largest.value)
        for at in _each_output(code, scores, rows):
            total.value += ops.exp(scores[at] - largest.value)
        log_total = ops.log(total.value)
        for at in _each_output(code, scores, rows):
            scores[at] = scores[at] - largest.value - log_total


@routine
def compare(
    code: Code,
    losses: Matrix,
    slopes: Matrix,
    scores: Matrix,
    outputs: Matrix,
    targets: Matrix,
    kind: Register,
    parameter: Register,
) -> None:
    """Turn each row's weight into its weighted loss, and each f′(z) into ∂loss/∂z."""
    for loss in code.switch(kind, LOSSES.values()):
        for rows in code.along(scores):
            weight, total = losses[rows], Variable(code.zeros)
            for at in _each_output(code, scores, rows):
                arguments = (ops, scores[at], outputs[at], targets[at], parameter)
                total.value += loss.value(*arguments)
                slope = weight * loss.slope(*arguments)
                slopes[at] = slope if loss.output else slope * slopes[at]
            losses[rows] = weight * total.value


@routine
def couple_softmax(code: Code, slopes: Matrix, outputs: Matrix) -> None:
    """Finish the chain rule through softmax: raising one score lowers every other probability."""
    for rows in code.along(slopes):
        total = Variable(code.zeros)
        for at in _each_output(code, slopes, rows):
            total.value += slopes[at]
        for at in _each_output(code, slopes, rows):
            slopes[at] -= outputs[at] * total.value
