"""Training a network on the compiled engine, a pass over the rows at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from layerwise.formulas.optimizers import OPTIMIZERS
from layerwise.kernels import binding, compilation, records
from layerwise.kernels.helpers import Helpers
from layerwise.kernels.threads import call_helpers
from layerwise.kernels.workload import plan_work
from layerwise.network.architecture import EMBEDDING_WIDTH
from layerwise.network.parameters import PADDING, Array, Parameters, aligned_zeros
from layerwise.network.samples import Samples, Scaling
from layerwise.network.solver import Pace, Solver, SolverState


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
        self._batch_size = min(solver.batch_size, n_rows)
        self._work = work = plan_work(architecture, rows, self._batch_size, n_jobs)
        self._helpers = Helpers(work.help_likely_pays) if work.threads > 1 else None
        self._chunks_per_batch = -(-self._batch_size // work.capacity)
        net = binding.bind_net(parameters, scaling, rows.starts.size > 0, work.capacity)
        net = binding.skipping_zeros(net, rows, work.capacity, self._batch_size == 1)
        copies = work.threads if work.pooled else 1
        scratch = aligned_zeros(
            copies * binding.scratch_size(net, work.capacity, work.threads), dtype
        )
        self._bound = (
            net,
            rows,
            binding.bind_answers(samples, parameters),
            records.Scratch(scratch, work.capacity),
            _bind_solver(solver, state, parameters, copies),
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
        losses = np.zeros((self._work.threads, PADDING))
        first_key = self.state.dropout_key + self.state.steps * self._chunks_per_batch
        run = records.Pass(order, self._batch_size, schedule, first_key, losses)
        done = 0
        while done < n_chunks and (done == 0 or keep_going()):
            helped, count = False, min(self._work.chunks_per_call, n_chunks - done)
            if self._helpers:
                helped, count = self._helpers.plan(count)
            team = np.zeros(self._work.threads * PADDING, np.int64)
            take_part = partial(self._train, *self._bound, run, (done, done + count), team)
            helpers = call_helpers(take_part, self._work.threads) if helped else ()
            take_part(0)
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


def _bind_solver(
    solver: Solver, state: SolverState, parameters: Parameters, n_gradients: int
) -> records.Solver:
    architecture, flat = parameters.architecture, parameters.flat
    pace = np.array(list(solver.paces or [Pace()] * len(architecture.sizes)), records.PACE)
    ties = np.array(solver.ties, flat.dtype).reshape(-1, EMBEDDING_WIDTH)
    moments = [moment.flat for moment in state.moments]
    if (
        len(pace) != len(architecture.sizes)
        or len(ties) not in (0, len(architecture.knots or ()))
        or [(m.shape, m.dtype) for m in moments]
        != [(flat.shape, flat.dtype)] * OPTIMIZERS[solver.optimizer].n_moments
    ):
        raise ValueError("The solver or its state belongs to another network.")
    if not architecture.biases:
        pace["bias_rate"][1:] = 0
    first, second, *_ = *moments, flat, flat  # a moment that the optimizer lacks is never touched
    return records.Solver(
        list(OPTIMIZERS).index(solver.optimizer),
        np.array(solver.constants, flat.dtype),
        float(solver.penalty),
        pace,
        ties,
        aligned_zeros(n_gradients * flat.size, flat.dtype).reshape(n_gradients, -1),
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
