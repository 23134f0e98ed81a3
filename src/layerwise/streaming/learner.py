"""Feeding the training loop from shards."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layerwise.kernels.stepper import Stepper
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples
from layerwise.network.solver import Solver, SolverState
from layerwise.streaming.shards import Stored
from layerwise.training.ensemble.member import Job, MemberState, RoundLearner
from layerwise.training.ensemble.task import Task


@dataclass(frozen=True)
class Walk:
    """Endless passes over shards, shuffled among and within them. The seed fixes every step."""

    solver: Solver
    seed: int
    fold: int | None  # whose held-out rows are passed over
    class_weights: Array | None  # None if no row has a weight, and one number for all classes

    def take(
        self,
        shards: Sequence[Stored],
        start: int,
        parameters: Parameters,
        state: SolverState,
        schedule: Array,
        keep_going: Callable[[], bool] = lambda: True,
    ) -> float:
        """Take a step for each rate and regularisation in `schedule`, and return the mean loss."""
        batch_size, total, done = self.solver.batch_size, 0.0, 0
        for stored, seed, steps in self._visits(shards, start, len(schedule)):
            inputs, answers = stored.load()
            rows = np.flatnonzero(answers[:, -1] != self.fold)
            if rows.size:
                # Rows come round again in place of the held-out ones, so that steps stay aligned.
                order = np.random.default_rng(seed).permutation(rows)
                order = order.take(np.arange(*(batch_size * np.array(steps))), mode="wrap")
                if len(inputs) < batch_size:  # the engine's batch is no larger than its rows
                    inputs, answers, order = inputs[order], answers[order], np.arange(order.size)
                samples = Samples(inputs, answers[:, :-2], self._weights(answers))
                stepper = Stepper(parameters, samples, self.solver, state, n_jobs=1)
                rate, regularisation = schedule[done : done + steps[1] - steps[0]].T
                total += len(rate) * stepper.run(order, rate, regularisation, keep_going)
            done += steps[1] - steps[0]
            if not keep_going():
                break
        return total / done

    def _visits(
        self, shards: Sequence[Stored], start: int, count: int
    ) -> Iterator[tuple[Stored, list[int], tuple[int, int]]]:
        """Yield the shards that some steps fall in, each with a seed and its range of them."""
        lengths = [-(-shard.size // self.solver.batch_size) for shard in shards]
        number, start = divmod(start, sum(lengths))
        while count:
            for index in np.random.default_rng([self.seed, number]).permutation(len(shards)):
                if (taken := min(count, lengths[index] - start)) > 0:
                    yield shards[index], [self.seed, number, index + 1], (start, start + taken)
                    count -= taken
                start = max(0, start - lengths[index])
            number += 1

    def _weights(self, answers: Array) -> Array | None:
        if self.class_weights is None:
            return None
        factors = self.class_weights.take(answers[:, 0].astype(np.intp), mode="clip")
        return np.maximum(answers[:, -2] * factors, 1e-12).astype(np.float32)


@dataclass(frozen=True)
class Rows:
    """The whole of a table, of which a task has a sample."""

    shards: Any
    class_weights: Array | None
    n_folds: int


class ShardLearner(RoundLearner):
    """Trains on the whole table, and validates on the task's sample of it."""

    def __init__(self, rows: Rows, task: Task, job: Job, state: MemberState, _: int = 1) -> None:
        super().__init__(task, job, state)
        # A lone fold may have been cut in two since its rows were marked.
        fold = None if job.fold is None else min(job.fold, rows.n_folds - 1)
        self.shards, self.walk = rows.shards, Walk(self.solver, job.seed, fold, rows.class_weights)

    def run_epoch(
        self, rate: Array | float, regularisation: Array | float, keep_going: Callable[[], bool]
    ) -> float:
        schedule = np.empty((self.n_steps, 2))
        schedule[:, 0], schedule[:, 1] = rate, regularisation
        return self.take_steps(len(self.state.progress.losses) * self.n_steps, schedule, keep_going)

    def take_steps(self, start: int, schedule: Array, keep_going: Callable[[], bool]) -> float:
        return self.walk.take(
            self.shards, start, self.parameters, self.state.solver, schedule, keep_going
        )
