"""One network of an ensemble: its training, and its honest predictions for the rows it held out."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import Struct

from layerwise.errors import DivergenceError
from layerwise.kernels.predictor import Predictor
from layerwise.kernels.stepper import Stepper
from layerwise.model.summary import History
from layerwise.network.parameters import Array, Parameters
from layerwise.network.solver import SolverState
from layerwise.training.ensemble import building
from layerwise.training.ensemble.folds import Fold
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Task
from layerwise.training.loop import Ending, Plan, Progress, Run

ROUNDS = 32  # a network is validated this often, however many passes over the rows that makes
AVERAGED_ROUNDS = 5
HOPELESS_ROUNDS, HOPELESS_RISE = 4, 1.08  # so long so far above the best loss is overfitting,
OVERFIT_GAP = 0.75  # if the training loss is also this far below it


class Job(Struct, frozen=True):
    recipe: Recipe
    fold: int | None  # None trains on every row,
    seed: int
    rounds: int = ROUNDS  # and stops here, where validation found the best

    def work(self, task: Task) -> int:
        architecture = building.architecture_for(self.recipe, task.encoding, task.target)
        return self.recipe.steps * self.recipe.batch_size * (architecture.n_weights + 2000)


@dataclass
class MemberState:
    """All that a member needs to go on from the end of a round."""

    parameters: Parameters
    solver: SolverState
    progress: Progress = field(default_factory=Progress)
    fraction: float = 0.0
    ending: Ending | None = None
    half_losses: list[float | None] = field(default_factory=lambda: [None, None])
    half_outputs: list[np.ndarray] = field(default_factory=lambda: [np.empty(0)] * 2)


@dataclass(frozen=True)
class Outcome:
    job: Job
    network: Parameters  # gives scores: it has no output activation
    history: History
    held_outputs: Array | None  # in the order of its fold's `held`


class RoundLearner:
    """Feeds the loop equal rounds from an endless run of shuffled passes."""

    def __init__(self, task: Task, job: Job, state: MemberState, n_jobs: int = 1) -> None:
        self.task, self.job, self.state, self.parameters = task, job, state, state.parameters
        self.fold = fold_of(task, job)
        solver = building.solver_for(job.recipe, task.encoding, self.parameters.architecture)
        self.solver = replace(solver, batch_size=min(solver.batch_size, len(self.fold.training)))
        self.n_steps = -(-job.recipe.steps // ROUNDS)
        self.n_rows = self.n_steps * self.solver.batch_size
        self._n_jobs = n_jobs
        self._stepper: Stepper | None = None
        self._predictor: Predictor | None = None
        self._shuffled: tuple[int, Array] = -1, self.fold.training

    def next_order(self) -> Array:
        """Return the rows of the coming round. They follow from the seed and the round alone."""
        rows = self.fold.training
        length = len(rows) * max(1, self.n_rows // len(rows))  # several passes of a small table
        start, parts = len(self.state.progress.losses) * self.n_rows, []
        for number in range(start // length, (start + self.n_rows - 1) // length + 1):
            if number != self._shuffled[0]:
                random = np.random.default_rng([self.job.seed, number])
                passes = np.tile(rows, (length // len(rows), 1))
                self._shuffled = number, random.permuted(passes, axis=1, out=passes).ravel()
            offset = start - number * length
            parts.append(self._shuffled[1][max(0, offset) : offset + self.n_rows])
        return np.concatenate(parts)

    def run_epoch(
        self, rate: Array | float, regularisation: Array | float, keep_going: Callable[[], bool]
    ) -> float:
        if self._stepper is None:
            self._stepper = Stepper(
                self.parameters,
                self.task.samples,
                self.solver,
                self.state.solver,
                n_jobs=self._n_jobs,
            )
        return self._stepper.run(self.next_order(), rate, regularisation, keep_going)

    def validation_loss(self, parameters: Parameters) -> float | None:
        """Also keep each half's outputs from the round that was best for the other half."""
        halves, state = self.fold.halves, self.state
        if not halves[0].size:
            return None
        found = [
            self._assess(parameters, half) if half.size else (0.0, np.empty(0)) for half in halves
        ]
        for (loss, _), half, (_, outputs) in zip(found, (0, 1), found[::-1], strict=True):
            best = state.half_losses[half]
            if best is None or loss < best * (1 + self.job.recipe.slack) or not halves[half].size:
                state.half_losses[half] = min(loss, best or loss)
                state.half_outputs[1 - half] = outputs
        return float(
            np.average([loss for loss, _ in found], weights=[half.size for half in halves])
        )

    def training_loss(self, parameters: Parameters) -> float:
        return self._assess(parameters, self.fold.training)[0]

    def held_loss(self) -> float:
        """Judge the latest weights, and keep nothing."""
        return self._assess(self.parameters, self.fold.held)[0]

    def _assess(self, parameters: Parameters, rows: Array) -> tuple[float, Array]:
        if self._predictor is None or self._predictor.parameters is not parameters:
            self._predictor = Predictor(parameters)
        return self._predictor.assess(self.task.samples, rows, self._n_jobs)


class Member:
    def __init__(
        self, job: Job, learner: RoundLearner, seconds: float = math.inf, spent: float = 0.0
    ) -> None:
        self.job, self.learner, self.state = job, learner, learner.state
        validated = job.fold is not None
        plan = Plan(
            ROUNDS,
            job.recipe.rate,
            "cosine",
            slack=job.recipe.slack,
            fades=job.recipe.fades,
            early_stopping=validated,
            seconds=seconds,
            averaging=AVERAGED_ROUNDS,
        )
        self.run = Run(learner, plan, self.state.progress, spent)
        self.run.epochs, self.run.fraction = len(self.state.progress.losses), self.state.fraction

    def train_round(self) -> None:
        self.close_round(self.learner.run_epoch(*self.run.open_epoch(), self.run.keep_going))

    def close_round(self, loss: float) -> None:
        run, progress = self.run, self.state.progress
        try:
            run.close_epoch(loss)
        except DivergenceError:
            if progress.average is None:
                raise
            run.ending = Ending.STALLED  # its best round so far still counts
        stopped = run.epochs >= self.job.rounds or self._is_overfitting(loss)
        self.state.fraction = run.fraction
        self.state.ending = run.ending or (Ending.STALLED if stopped else None)

    def _is_overfitting(self, training_loss: float) -> bool:
        """A high rate can raise the validation loss for a while, but then also the training loss.

        It can also spoil the average of the weights alone, so the latest weights are judged too.
        """
        curve, learner = self.state.progress.validation_losses, self.learner
        if not curve or training_loss >= OVERFIT_GAP * min(curve):
            return False
        hopeless = (HOPELESS_RISE + self.job.recipe.slack) * min(curve)
        return min(curve[-HOPELESS_ROUNDS:]) > hopeless and learner.held_loss() > hopeless

    def snapshot(self) -> MemberState:
        return copy.deepcopy(self.state)

    def outcome(self) -> Outcome:
        best, progress = self.run.result, self.state.progress
        activations = (*best.architecture.activations[:-1], "identity")
        scoring = replace(best.architecture, activations=activations, loss="squared_error")
        losses = progress.validation_losses
        kept = np.flatnonzero(losses <= np.minimum.accumulate(losses) * (1 + self.job.recipe.slack))
        best_round = int(kept[-1]) + 1 if losses else len(progress.losses)
        parts = [outputs for outputs in self.state.half_outputs if outputs.size]
        return Outcome(
            self.job,
            Parameters.from_arrays(scoring, best.arrays()),
            History(self.job.recipe.name, progress.losses, losses, best_round),
            np.vstack(parts) if parts else None,
        )


def fold_of(task: Task, job: Job) -> Fold:
    if job.fold is None:
        rows = np.arange(min(task.n_rows, len(task.samples.targets)))
        return Fold(rows, (np.arange(0), np.arange(0)))
    return task.split.folds[job.fold]


def starting_state(task: Task, job: Job) -> MemberState:
    random, rows = np.random.default_rng(job.seed), fold_of(task, job).training
    parameters = building.starting_weights(
        job.recipe, task.encoding, task.target, task.samples, rows, random
    )
    return MemberState(
        parameters, SolverState.start("adam", parameters, int(random.integers(2**31)))
    )
