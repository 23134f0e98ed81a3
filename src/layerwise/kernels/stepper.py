"""Training a network on the compiled engine, a pass over the rows at a time."""

from collections.abc import Callable

import numpy as np

from layerwise.formulas.optimizers import OPTIMIZERS
from layerwise.kernels import binding, compilation, records
from layerwise.kernels.helpers import Helpers
from layerwise.kernels.predictor import ROW_OVERHEAD
from layerwise.kernels.threads import allowed_threads, pool
from layerwise.network.parameters import PADDING, Array, Parameters, aligned_zeros, row_stride
from layerwise.network.samples import Samples, Scaling
from layerwise.network.solver import Pace, Solver, SolverState

# Work is counted in multiply-adds of the forward pass.
UPDATE_WORK = 16  # updating a parameter costs about as much as this many rows through it
SHARE_WORK = 400_000  # the least of a step's work that is worth a thread
LIKELY_TO_PAY = 35  # work per value handed between threads
CALL_WORK = 1_500_000_000  # at most about 0.1 s, so that Ctrl-C is felt at once
CHUNK_ROWS = 512
CHUNK_WORK = 400_000_000


class Stepper:
    """Binds a network to its rows and its solver. `run` changes the parameters and the state."""

    def __init__(
        self,
        parameters: Parameters,
        samples: Samples,
        solver: Solver,
        state: SolverState,
        scaling: Scaling | None = None,
        n_jobs: int | None = None,
    ) -> None:
        architecture, dtype = parameters.architecture, parameters.dtype
        self.solver, self.state, self._weights = solver, state, samples.weights
        rows, n_rows = binding.bind_rows(samples.inputs, parameters), samples.inputs.shape[0]
        sparse = rows.starts.size > 0
        self._batch_size = min(solver.batch_size, n_rows)

        row_work = architecture.n_weights + ROW_OVERHEAD
        if sparse:
            row_work -= (architecture.sizes[0] - rows.stored.size // n_rows) * architecture.sizes[1]
        chunk_rows = min(self._batch_size, CHUNK_ROWS, max(4 * PADDING, CHUNK_WORK // row_work))
        chunk_work = chunk_rows * row_work + UPDATE_WORK * architecture.n_parameters
        # Threads hand each other their rows' values and deltas, and the weights that they update.
        handed_over = chunk_rows * 2 * sum(architecture.sizes[1:]) + architecture.n_parameters
        self._threads, ratio = min(chunk_work // SHARE_WORK, chunk_rows // 8), chunk_work / handed_over
        self._threads = min(self._threads, allowed_threads(n_jobs)) if self._threads > 1 else 1
        self._helpers = Helpers(ratio > LIKELY_TO_PAY) if self._threads > 1 else None
        self._chunks_per_call = max(1, CALL_WORK // chunk_work)

        capacity = row_stride(chunk_rows)
        self._chunks_per_batch = -(-self._batch_size // capacity)
        net = binding.bind_net(parameters, scaling, sparse, capacity)
        scratch = aligned_zeros(binding.scratch_size(net, capacity, self._threads), dtype)
        self._bound = (
            net,
            rows,
            binding.bind_answers(samples, parameters),
            records.Scratch(scratch, capacity),
            _bind_solver(solver, state, parameters),
        )
        self._train = compilation.entries(dtype).train

    def run(
        self,
        order: Array,
        rate: Array | float,
        regularisation: Array | float = 1.0,
        keep_going: Callable[[], bool] = lambda: True,
    ) -> float:
        """Take a step on each batch of `order`, and return the mean loss, with the penalty.

        `rate`, and the factor on decay and dropout, are given for all steps or for each.
        """
        schedule = self._schedule(order, rate, regularisation)
        n_chunks = len(schedule) * self._chunks_per_batch
        losses = np.zeros((self._threads, PADDING))
        first_key = self.state.dropout_key + self.state.steps * self._chunks_per_batch
        run = records.Pass(order, self._batch_size, schedule, first_key, losses)
        done = 0
        while done < n_chunks and (done == 0 or keep_going()):
            helped, count = False, min(self._chunks_per_call, n_chunks - done)
            if self._helpers:
                helped, count = self._helpers.plan(count)
            team = np.zeros(self._threads * PADDING, np.int64)
            arguments = *self._bound, run, (done, done + count), team
            members = range(1, self._threads if helped else 1)
            helpers = [pool().submit(self._train, *arguments, member) for member in members]
            self._train(*arguments, 0)
            for helper in helpers:
                helper.cancel()  # one that has begun finds nothing left, and returns by itself
            if self._helpers:
                self._helpers.record(count)
            done += count
        self.state.steps += done // self._chunks_per_batch
        return sum(losses[:, 0].tolist()) * n_chunks / done

    def _schedule(self, order: Array, rate: Array | float, regularisation: Array | float) -> Array:
        n_steps = -(-order.size // self._batch_size)
        schedule = np.empty((n_steps, 4))
        schedule[:, records.DECAY] = rate * regularisation
        schedule[:, records.DROPOUT] = regularisation
        if correction := OPTIMIZERS[self.solver.optimizer].correction:
            steps = np.arange(self.state.steps + 1.0, self.state.steps + n_steps + 1.0)
            rate = rate * correction(steps, self.solver.constants)
        schedule[:, records.RATE] = rate
        if self._weights is None:
            schedule[:, records.WEIGHT] = self._batch_size
            schedule[-1, records.WEIGHT] = order.size - (n_steps - 1) * self._batch_size
        else:
            starts = np.arange(0, order.size, self._batch_size)
            schedule[:, records.WEIGHT] = np.add.reduceat(self._weights[order], starts, dtype=float)
        return schedule


def _bind_solver(solver: Solver, state: SolverState, parameters: Parameters) -> records.Solver:
    architecture, flat = parameters.architecture, parameters.flat
    pace = np.array(list(solver.paces or [Pace()] * len(architecture.sizes)), records.PACE)
    moments = [moment.flat for moment in state.moments]
    if len(pace) != len(architecture.sizes) or [(m.shape, m.dtype) for m in moments] != [
        (flat.shape, flat.dtype)
    ] * OPTIMIZERS[solver.optimizer].n_moments:
        raise ValueError("The solver or its state belongs to another network.")
    if not architecture.biases:
        pace["bias_rate"][1:] = 0
    first, second, *_ = *moments, flat, flat  # a moment that the optimizer lacks is never touched
    return records.Solver(
        list(OPTIMIZERS).index(solver.optimizer),
        np.array(solver.constants, flat.dtype),
        float(solver.penalty),
        pace,
        aligned_zeros(flat.size, flat.dtype),
        first,
        second,
    )


class Objective:
    """The mean loss over all or some rows, with its gradient, at whatever the parameters hold."""

    def __init__(
        self,
        parameters: Parameters,
        samples: Samples,
        penalty: float = 0.0,
        scaling: Scaling | None = None,
        n_jobs: int | None = None,
        rows: Array | None = None,
    ) -> None:
        self._order = np.arange(samples.inputs.shape[0]) if rows is None else rows
        solver = Solver("record", self._order.size, penalty=penalty)
        state = SolverState.start(solver.optimizer, parameters)
        self._stepper = Stepper(parameters, samples, solver, state, scaling, n_jobs)

    def __call__(self) -> tuple[float, Parameters]:
        return self._stepper.run(self._order, 0.0), self._stepper.state.moments[0]
