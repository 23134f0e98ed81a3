"""What the training loop drives: a network bound to its rows."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from layerwise.kernels.predictor import Predictor
from layerwise.kernels.stepper import Stepper
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples, Scaling
from layerwise.network.solver import Solver, SolverState
from layerwise.training.shuffling import Shuffler


class Learner(Protocol):
    parameters: Parameters
    n_rows: int  # in one epoch
    n_steps: int

    def run_epoch(
        self, rate: Array | float, regularisation: Array | float, keep_going: Callable[[], bool]
    ) -> float:
        """Change `parameters`, and return the mean training loss along the way."""

    def validation_loss(self, parameters: Parameters) -> float | None: ...

    def training_loss(self, parameters: Parameters) -> float: ...


class Subset(NamedTuple):
    samples: Samples
    rows: Array | None = None  # None for all

    def indices(self) -> Array:
        return np.arange(self.samples.inputs.shape[0]) if self.rows is None else self.rows

    def answers(self) -> tuple[Array, Array | None]:
        """Return the targets and the weights of these rows."""
        _, targets, weights = self.samples
        rows = slice(None) if self.rows is None else self.rows
        return targets[rows], None if weights is None else weights[rows]


class LocalLearner:
    """Rows in memory, on the compiled engine. Without a shuffler they are taken in order."""

    def __init__(
        self,
        parameters: Parameters,
        training: Subset,
        solver: Solver,
        state: SolverState,
        shuffler: Shuffler | None = None,
        validation: Subset | None = None,
        scaling: Scaling | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.parameters, self.validation_outputs = parameters, np.empty(0)
        self._training, self._validation = training, validation
        self._shuffler, self._scaling, self._n_jobs = shuffler, scaling, n_jobs
        self._rows = training.indices()
        self._stepper = Stepper(parameters, training.samples, solver, state, scaling, n_jobs)
        self._predictor: Predictor | None = None
        self.n_rows = self._rows.size
        self.n_steps = -(-self.n_rows // solver.batch_size)

    def run_epoch(
        self, rate: Array | float, regularisation: Array | float, keep_going: Callable[[], bool]
    ) -> float:
        order = self._rows
        if self._shuffler is not None:
            shuffled = self._shuffler.next_order(self.n_rows, self.parameters.dtype)
            order = shuffled if self._training.rows is None else order[shuffled]
        return self._stepper.run(order, rate, regularisation, keep_going)

    def validation_loss(self, parameters: Parameters) -> float | None:
        if self._validation is None:
            return None
        loss, self.validation_outputs = self._assess(parameters, self._validation)
        return loss

    def training_loss(self, parameters: Parameters) -> float:
        return self._assess(parameters, self._training)[0]

    def _assess(self, parameters: Parameters, subset: Subset) -> tuple[float, Array]:
        if self._predictor is None or self._predictor.parameters is not parameters:
            self._predictor = Predictor(parameters, self._scaling)
        return self._predictor.assess(subset.samples, subset.indices(), self._n_jobs)
