"""Everything that a plain network's training carries from one call to the next."""

from dataclasses import dataclass, field

from layerwise.network.parameters import Parameters
from layerwise.network.solver import SolverState
from layerwise.training.loop import Progress
from layerwise.training.shuffling import RandomSnapshot, Shuffler


@dataclass
class TrainingState:
    latest: Parameters  # after early stopping, the model holds the best ones instead
    shuffler: Shuffler
    optimizer: str = ""
    solver: SolverState = field(default_factory=lambda: SolverState([]))
    progress: Progress = field(default_factory=Progress)
    split: RandomSnapshot | None = None  # so that the same rows are always held out
    validation_scores: list[float] = field(default_factory=list)
    epochs_in_last_call: int = 0
    last_loss: float | None = None

    def use(self, optimizer: str) -> SolverState:
        """Return the solver's state, begun afresh if the optimizer has changed."""
        if optimizer != self.optimizer:
            self.optimizer = optimizer
            self.solver = SolverState.start(optimizer, self.latest, self.solver.dropout_key)
        return self.solver
