"""The compiled passes against the readable ones, and against finite differences."""

import ctypes
import mmap
import os

import numpy as np
import pytest

from layerwise.errors import InputError
from layerwise.kernels import binding, compilation, stepper, workload
from layerwise.kernels.binding import bind_rows
from layerwise.kernels.extents import extents_of
from layerwise.kernels.predictor import Predictor
from layerwise.kernels.stepper import Stepper
from layerwise.network.parameters import Parameters, aligned_zeros
from layerwise.network.passes import backward, forward
from layerwise.network.solver import Pace, Solver, SolverState


def readable(problem, masks=()):
    exact = problem.parameters.copy(np.float64)
    losses, _, gradient = backward(exact, problem.X, problem.Y, problem.w, masks)
    penalty = 0.5 * problem.penalty * sum(np.square(weights).sum() for weights in exact.weights)
    for summed, weights in zip(gradient.weights, exact.weights, strict=True):
        summed += problem.penalty * weights
    gradient.flat /= problem.w.sum()
    return (losses.sum() + penalty) / problem.w.sum(), gradient


def with_dropout(problem, rate, key=5):
    first = Pace(dropout=0 if problem.sparse else rate)
    paces = first, *[Pace(dropout=rate)] * (len(problem.sizes) - 1)
    state = SolverState.start("record", problem.parameters, key)
    solver = Solver("record", problem.rows, paces=paces)
    bound = Stepper(problem.parameters, problem.samples, solver, state, None, problem.threads)
    return bound.run(np.arange(problem.rows), 0.0), state.moments[0]


def assert_is_slope(problem, objective):
    """Compare along a random direction in each array."""
    gradient, random, step = objective()[1].copy(), np.random.RandomState(0), 1e-7
    for name, array in problem.parameters.arrays().items():
        start, direction, losses = array.copy(), random.normal(size=array.shape), []
        for distance in (step, -step, 0):
            array[...] = start + distance * direction
            losses.append(objective()[0])
        slope = (gradient.arrays()[name] * direction).sum()
        assert (losses[0] - losses[1]) / (2 * step) == pytest.approx(slope, 1e-5, 1e-7), name


def test_gradient_matches_the_readable_pass(problem):
    objective, (expected_loss, expected) = problem.objective(), readable(problem)
    for _ in range(2):  # nothing may be left over from the first call
        loss, gradient = objective()
        assert loss == pytest.approx(expected_loss, problem.tolerance)
        problem.assert_close(gradient, expected.arrays())


@pytest.mark.parametrize(("rows", "threads"), [(803, 1), (803, 3), (1100, 2)])
def test_skipping_zeros_changes_no_bit(make_problem, monkeypatch, dtype, rows, threads):
    problem = make_problem(dtype, (131, 67, 3), "relu", rows=rows, zeros=0.95, threads=threads)
    inputs, parameters = problem.samples.inputs, problem.parameters
    net = binding.bind_net(parameters, None, False, 48)
    assert binding.skipping_zeros(net, bind_rows(inputs, parameters), 48).skips_zeros
    assert not binding.skipping_zeros(net, bind_rows(inputs + 1, parameters), 48).skips_zeros

    def results():
        loss, gradient = problem.objective()()
        return loss, gradient.flat.tobytes(), Predictor(parameters).outputs(inputs)[0].tobytes()

    skipping = results()
    monkeypatch.setattr(binding, "FEWEST_TO_SKIP", np.inf)
    assert results() == skipping


def test_skipping_the_zeros_of_single_rows_changes_no_bit(make_problem, monkeypatch, dtype):
    def train(skips):
        problem = make_problem(dtype, (131, 23, 3), "tanh", rows=803, zeros=0.7)
        state = SolverState.start("sgd", problem.parameters)
        bound = Stepper(problem.parameters, problem.samples, Solver("sgd", 1), state)
        assert bound._bound[0].skips_zeros == skips
        return bound.run(np.arange(problem.rows), 0.01), problem.parameters.flat.tobytes()

    skipping = train(True)
    monkeypatch.setattr(binding, "FEWEST_TO_SKIP", np.inf)
    assert train(False) == skipping


def test_a_nan_among_zeros_is_not_skipped(make_problem, dtype):
    problem = make_problem(dtype, (131, 67, 3), "relu", rows=803, zeros=0.99)
    compilation.entries(np.dtype(dtype))
    problem.samples.inputs[500, 100] = np.nan
    outputs, spoilt = Predictor(problem.parameters).outputs(problem.samples.inputs)
    assert spoilt and np.isnan(outputs).any(axis=1).nonzero()[0].tolist() == [500]


def test_gradient_matches_finite_differences(make_problem, case):
    problem = make_problem(np.float64, **case)
    assert_is_slope(problem, problem.objective())


def test_prediction_matches_the_readable_pass(problem):
    compilation.entries(np.dtype(problem.dtype))
    predictor, problem.penalty = Predictor(problem.parameters, problem.scaling), 0
    expected = forward(problem.parameters.copy(np.float64), problem.X).outputs
    outputs, spoilt = predictor.outputs(problem.samples.inputs)
    loss, backwards = predictor.assess(problem.samples, np.arange(problem.rows)[::-1].copy())
    assert not spoilt and outputs.dtype == problem.dtype
    np.testing.assert_allclose(outputs, expected, problem.tolerance, problem.tolerance)
    np.testing.assert_array_equal(backwards[::-1], outputs)
    assert loss == pytest.approx(readable(problem)[0], problem.tolerance)


def test_random_shapes(make_problem, dtype):
    random = np.random.RandomState(0)
    for _ in range(150):
        sizes = random.choice([1, 2, 3, 7, 8, 9, 16, 31, 48, 63, 64, 65, 127], random.randint(2, 5))
        problem = make_problem(
            dtype,
            tuple(sizes.tolist()),
            hidden=random.choice(["relu", "tanh"]),
            rows=random.choice([1, 2, 7, 13, 16, 17, 49, 128, 513]),
            sparse=random.rand() < 0.2,
            threads=random.randint(1, 6),
            penalty=0.1,
        )
        problem.assert_close(problem.objective()()[1], readable(problem)[1].arrays())


@pytest.mark.parametrize(
    ("sizes", "rows", "pooled"), [((5, 17, 7, 3), 203, True), ((150, 99, 3), 35, False)]
)
def test_the_cases_reach_both_ways_of_sharing(make_problem, sizes, rows, pooled):
    problem = make_problem(np.float64, sizes, rows=rows)
    bound = bind_rows(problem.samples.inputs, problem.parameters)
    work = workload.plan_work(problem.architecture, bound, rows, 3)
    assert (work.threads, work.pooled) == (3, pooled)


def test_training_keeps_to_its_own_memory(problem, monkeypatch):
    margins = []

    def guarded(count, dtype):
        whole = aligned_zeros(count + 2048, dtype)
        margins.extend([whole[:1024], whole[-1024:]])
        whole[:1024] = whole[-1024:] = 7
        return whole[1024:-1024]

    monkeypatch.setattr(stepper, "aligned_zeros", guarded)
    state = SolverState.start("adam", problem.parameters)
    solver = Solver("adam", max(1, problem.rows - 1), penalty=problem.penalty)
    bound = Stepper(problem.parameters, problem.samples, solver, state, None, problem.threads)
    assert np.isfinite(bound.run(np.arange(problem.rows), 0.01))
    assert margins and (np.array(margins) == 7).all()
    unpadded = Parameters.from_arrays(problem.architecture, problem.parameters.arrays())
    np.testing.assert_array_equal(problem.parameters.flat, unpadded.flat)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
def test_nothing_is_read_past_the_end_of_the_rows(make_problem, dtype):
    problem, page = make_problem(dtype), mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 2 * page), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + page), page, 0) == 0
    given = problem.samples.inputs
    inputs = memory[page - given.nbytes : page].view(dtype).reshape(given.shape)
    inputs[:] = given
    problem.samples = problem.samples._replace(inputs=inputs)
    problem.assert_close(problem.objective()()[1], readable(problem)[1].arrays())
    np.testing.assert_array_equal(extents_of(inputs).greatest, given.max(axis=0))


def test_dropout_matches_the_readable_pass(make_problem, dtype):
    problem = make_problem(dtype, (21, 37, 19, 3), rows=1)
    loss, gradient = with_dropout(problem, 0.25)
    masks = [weights.any(axis=1) / 0.75 for weights in gradient.weights]
    assert not any(mask.all() for mask in masks)
    expected_loss, expected = readable(problem, masks)
    assert loss == pytest.approx(expected_loss, problem.tolerance)
    problem.assert_close(gradient, expected.arrays())


def test_dropout_matches_finite_differences(make_problem, case):
    problem = make_problem(np.float64, **case)
    assert_is_slope(problem, lambda: with_dropout(problem, 0.25))


def test_dropout_is_fair_and_independent(make_problem, dtype):
    problem = make_problem(dtype, (500, 1), rows=1)
    kept = np.array([with_dropout(problem, 0.3, key)[1].weights[0][:, 0] != 0 for key in range(99)])
    assert kept.mean() == pytest.approx(0.7, abs=0.01)
    for both in (kept[1:] & kept[:-1], kept[:, 1:] & kept[:, :-1]):
        assert both.mean() == pytest.approx(0.49, abs=0.01)


def test_dropout_is_the_same_on_any_number_of_threads(make_problem, dtype):
    alone, shared = (make_problem(dtype, rows=203, threads=threads) for threads in (1, 3))
    alone.assert_close(with_dropout(shared, 0.5)[1], with_dropout(alone, 0.5)[1].arrays())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("hidden", ["relu", "tanh", "sigmoid", "gelu"])
def test_a_value_that_is_not_finite_spoils_its_row_alone(make_problem, hidden, sparse, value):
    problem = make_problem(np.float64, hidden=hidden, sparse=sparse)
    inputs = problem.samples.inputs
    inputs[4, inputs[[4]].argmax()] = value
    assert np.isnan(problem.objective()()[0])
    outputs, spoilt = Predictor(problem.parameters).outputs(inputs)
    assert spoilt and np.flatnonzero(np.isnan(outputs).any(axis=1)).tolist() == [4]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda csr: csr.indices.fill(99),
        lambda csr: csr.indices.fill(-1),
        lambda csr: csr.indptr.fill(10**6),
        lambda csr: setattr(csr, "data", csr.data[:1]),
        lambda csr: setattr(csr, "indptr", csr.indptr[:3]),
        lambda csr: setattr(csr, "indices", csr.indices[:0]),
    ],
)
def test_a_broken_sparse_matrix_is_refused(make_problem, spoil):
    problem = make_problem(np.float64, sparse=True)
    spoil(problem.samples.inputs)
    with pytest.raises(InputError, match="outside its own shape"):
        Predictor(problem.parameters).outputs(problem.samples.inputs)
