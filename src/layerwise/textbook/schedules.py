"""Standard and accumulated backpropagation, on the compiled engine."""

import math
from collections.abc import Callable

import numpy as np
from msgspec import Struct

from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples
from layerwise.network.solver import Solver, SolverState
from layerwise.textbook.descent import mean_error
from layerwise.training.learner import LocalLearner, Subset
from layerwise.training.loop import Ending, Plan, Run
from layerwise.training.shuffling import RandomSnapshot, Shuffler

METHODS = ("standard", "accumulated")


class History(Struct, frozen=True):
    """One call of `fit`. `errors[k]` is the mean error over all rows after k epochs, from 0."""

    method: str
    errors: list[float]
    reached_tolerance: bool

    @property
    def epochs(self) -> int:
        return len(self.errors) - 1

    def __repr__(self) -> str:
        ending = "reached the tolerance" if self.reached_tolerance else "used all its epochs"
        return (
            f"{self.method.capitalize()} backpropagation {ending}: the error went from "
            f"{self.errors[0]:.4g} to {self.errors[-1]:.4g} by epoch {self.epochs:,}."
        )


class _MeasuringLearner(LocalLearner):
    """Reports the error that an epoch ends with, where the engine reports the mean along the way.

    Only so are the two schedules comparable, and the tolerance true of the final weights.
    """

    def run_epoch(
        self, rate: Array | float, regularisation: Array | float, keep_going: Callable[[], bool]
    ) -> float:
        super().run_epoch(rate, regularisation, keep_going)
        return self.training_loss(self.parameters)


def train(
    parameters: Parameters,
    samples: Samples,
    method: str,
    rate: float,
    epochs: int,
    tolerance: float | None,
    shuffle: np.random.RandomState | None,
) -> History:
    """Change the parameters by plain gradient descent."""
    target = -math.inf if tolerance is None else tolerance
    if (first_error := mean_error(parameters, samples)) <= target:
        return History(method, [first_error], True)
    solver = Solver("sgd", batch_size=1 if method == "standard" else len(samples.targets))
    shuffler = None if shuffle is None else Shuffler(RandomSnapshot.of(shuffle))
    state = SolverState.start(solver.optimizer, parameters)
    learner = _MeasuringLearner(parameters, Subset(samples), solver, state, shuffler)
    run = Run(learner, Plan(epochs, rate, target_loss=target))
    run.finish()
    return History(method, [first_error, *run.progress.losses], run.ending is Ending.REACHED)
