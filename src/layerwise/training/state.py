"""Everything that a plain network's training carries from one call to the next."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from layerwise.formulas.optimizers import OPTIMIZERS
from layerwise.network.parameters import Parameters
from layerwise.network.solver import SolverState
from layerwise.training.loop import Progress
from layerwise.training.shuffling import RandomSnapshot, Shuffler

MOST_RATE_CUTS = 400


@dataclass
class TrainingState:
    latest: Parameters  # after early stopping, the model holds the best ones instead
    split: RandomSnapshot  # so that the same rows are always held out
    shuffler: Shuffler
    solver: SolverState
    optimizer: str = "sgd"
    progress: Progress = field(default_factory=Progress)
    problem: int = 0  # a checksum of the rows and settings that the progress was made on
    validation_scores: list[float] = field(default_factory=list)
    epochs_in_last_call: int = 0
    last_loss: float | None = None

    @classmethod
    def start(cls, parameters: Parameters, random: np.random.RandomState) -> Self:
        origin = RandomSnapshot.of(random)
        dropout_key = int(origin.keys[:8].sum()) + origin.position
        return cls(parameters, origin, Shuffler(origin), SolverState([], 0, dropout_key))

    def __post_init__(self) -> None:
        """A state may come from a file, so nothing in it is taken on trust."""
        solver, progress = self.solver, self.progress
        counts = solver.steps, solver.dropout_key, progress.rows_seen, progress.stalled
        if not (
            self.optimizer in OPTIMIZERS
            and len(solver.moments) == OPTIMIZERS[self.optimizer].n_moments
            and all(map(self.suits, [*solver.moments, progress.best or self.latest]))
            and all(0 <= count < 2**52 for count in counts)
            and 0 <= progress.rate_cuts <= MOST_RATE_CUTS
        ):
            raise ValueError("the training state does not hold together")

    def suits(self, other: Parameters) -> bool:
        return (other.architecture, other.dtype) == (self.latest.architecture, self.latest.dtype)

    def use(self, optimizer: str) -> SolverState:
        """Return the solver's state, begun afresh if the optimizer has changed."""
        if optimizer != self.optimizer:
            self.optimizer = optimizer
            self.solver = SolverState.start(optimizer, self.latest, self.solver.dropout_key)
        return self.solver

    def forget_moments(self) -> None:
        self.use("sgd")

    def face(self, problem: int) -> None:
        """Go on from the model's own weights, and judge afresh, when the problem has changed.

        Losses on other rows or under another penalty would make this one look stalled at once.
        """
        if problem != self.problem:
            progress, self.problem = self.progress, problem
            progress.best_loss, progress.stalled, progress.rate_cuts = None, 0, 0
            if progress.best is not None:
                self.latest.flat[:] = progress.best.flat

    def move_to(self, parameters: Parameters) -> None:
        """Go on from weights that training did not produce."""
        if not self.suits(parameters):
            self.forget_moments()
        self.latest, self.problem = parameters, 0
        self.progress.best = self.progress.best and parameters.copy()
