"""The one training loop: schedule, stopping, the best weights, history and divergence."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import numpy as np

from layerwise.errors import DivergenceError
from layerwise.formulas import schedules
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array, Parameters
from layerwise.training.learner import Learner

BLOW_UP = 1e3  # a loss this many times that of a network of zeros has diverged
GROWTH = 1.1  # provided that the weights have grown this much
WARM_UP = 0.1
ADAPTIVE_DIVISOR, SMALLEST_RATE = 5, 1e-6


class Ending(StrEnum):
    EPOCHS = "all epochs were used"
    STALLED = "the loss stopped improving"
    REACHED = "the loss reached its target"
    TIME = "the time ran out"


@dataclass(frozen=True)
class Plan:
    epochs: int
    rate: float
    # "adaptive" lowers the rate, and does not stop, when the loss stalls. "cosine" warms up and
    # cools down over the run.
    schedule: Literal["constant", "invscaling", "adaptive", "cosine"] = "constant"
    fades: bool = True  # under "cosine", decay and dropout fade out in the second half
    power: float = 0.5  # of "invscaling"
    early_stopping: bool = False  # watch the validation loss, and keep the weights at its lowest
    tolerance: float = 0.0  # an epoch that improves by less has stalled
    patience: float = math.inf  # stalled epochs in a row that are put up with
    target_loss: float = -math.inf
    seconds: float = math.inf
    slack: float = 0.0  # early stopping prefers later weights whose loss is within this part
    averaging: float = 0.0  # validate and keep a moving average of the weights over so many epochs


@dataclass
class Progress:
    """What the loop needs, beside the solver's state, to go on as if it had never stopped."""

    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    rows_seen: int = 0
    stalled: int = 0
    rate_cuts: int = 0
    best_loss: float | None = None  # the lowest of the watched loss
    best: Parameters | None = None  # only with early stopping
    average: Parameters | None = None


class Run:
    """One network's training. Call `epoch` until `ending` is set, or call `finish`."""

    def __init__(
        self, learner: Learner, plan: Plan, progress: Progress | None = None, spent: float = 0.0
    ) -> None:
        self.learner, self.plan, self.progress = learner, plan, progress or Progress()
        self.epochs, self.fraction = 0, 0.0
        self.ending: Ending | None = None
        self.interrupted = False  # another thread sets this to end the current epoch early
        self.start = learner.parameters.flat.copy()
        self._began = time.perf_counter() - spent  # of the plan's seconds, before this run
        self._blow_up: float | None = None
        if plan.early_stopping != (self.progress.best is not None):  # another loss is watched now
            self.progress.best, self.progress.best_loss, self.progress.stalled = None, None, 0
        elif self.progress.best is not None:  # the validation rows may have changed since
            self.progress.best_loss = learner.validation_loss(self.progress.best)

    @property
    def result(self) -> Parameters:
        return self.progress.best or self.progress.average or self.learner.parameters

    @property
    def rate(self) -> float:
        """The rate of the next epoch, or the peak rate of a cosine schedule."""
        if self.plan.schedule == "invscaling":
            factor = schedules.inverse_scaling(self.progress.rows_seen, self.plan.power)
            return self.plan.rate * factor
        cuts = self.progress.rate_cuts if self.plan.schedule == "adaptive" else 0
        return self.plan.rate / ADAPTIVE_DIVISOR**cuts

    def finish(self, after_epoch: Callable[["Run"], None] | None = None) -> Parameters:
        while self.ending is None:
            self.epoch()
            if after_epoch:
                after_epoch(self)
        return self.result

    def epoch(self) -> None:
        self.close_epoch(self.learner.run_epoch(*self.open_epoch(), self.keep_going))

    def open_epoch(self) -> tuple[Array | float, Array | float]:
        """Return the rate, and the factor on decay and dropout, for all steps or for each."""
        if self.plan.schedule != "cosine":
            return self.rate, 1.0
        # Short of time, the schedule is squeezed into the epochs that remain affordable.
        remaining = self.plan.epochs - self.epochs
        if self.epochs and math.isfinite(self.plan.seconds):
            spent = time.perf_counter() - self._began
            affordable = (self.plan.seconds - spent) * self.epochs / spent
            remaining = max(1, min(remaining, int(affordable)))
        span, steps = (1 - self.fraction) / remaining, self.learner.n_steps
        fractions = self.fraction + span * (np.arange(steps) + 0.5) / steps
        self.fraction = 1.0 if remaining == 1 else self.fraction + span
        rates = self.rate * schedules.warm_cosine(NUMPY, fractions, WARM_UP)
        return rates, schedules.fade(NUMPY, fractions) if self.plan.fades else 1.0

    def close_epoch(self, loss: float) -> None:
        plan, progress = self.plan, self.progress
        self.epochs += 1
        self.check(loss)
        parameters = self._averaged() if plan.averaging else self.learner.parameters
        if (validation_loss := self.learner.validation_loss(parameters)) is not None:
            if not math.isfinite(validation_loss):
                self.check(validation_loss)
            progress.validation_losses.append(validation_loss)
        watched = progress.validation_losses[-1] if plan.early_stopping else loss

        best_loss = math.inf if progress.best_loss is None else progress.best_loss
        progress.stalled = 0 if watched <= best_loss - plan.tolerance else progress.stalled + 1
        if watched < best_loss * (1 + plan.slack):
            progress.best_loss = min(watched, best_loss)
            if plan.early_stopping:
                progress.best = progress.best or parameters.copy()
                progress.best.flat[:] = parameters.flat
        self.ending = self._ending(loss)
        if self.ending and not np.isfinite(parameters.flat).all():
            self.check(math.nan)  # the last step is in no epoch's loss
        progress.losses.append(loss)
        progress.rows_seen += self.learner.n_rows

    def _averaged(self) -> Parameters:
        latest = self.learner.parameters
        average = self.progress.average = self.progress.average or latest.copy()
        window = min(self.plan.averaging, 1 + len(self.progress.losses) / 1.5)  # forget the start
        average.flat += (latest.flat - average.flat) / window
        return average

    def _ending(self, loss: float) -> Ending | None:
        plan, progress = self.plan, self.progress
        if loss <= plan.target_loss:
            return Ending.REACHED
        if progress.stalled > plan.patience:
            if plan.schedule != "adaptive" or self.rate <= SMALLEST_RATE:
                return Ending.STALLED
            progress.stalled, progress.rate_cuts = 0, progress.rate_cuts + 1
        if self.epochs >= plan.epochs:
            return Ending.EPOCHS
        return Ending.TIME if self.fraction >= 1 or not self.keep_going() else None

    def keep_going(self) -> bool:
        return not self.interrupted and time.perf_counter() - self._began < self.plan.seconds

    def check(self, loss: float) -> None:
        """Raise if the loss has blown up, and put the starting weights back."""
        if loss < BLOW_UP:
            return
        parameters = self.learner.parameters
        before, now = (np.abs(flat).sum(dtype=float) for flat in (self.start, parameters.flat))
        if math.isfinite(loss) and now <= GROWTH * before:
            return  # a heavy penalty or large inputs make this loss, not runaway weights
        if self._blow_up is None and math.isfinite(loss):
            # Large targets or inputs make a large loss from the start, which is no divergence.
            other = Parameters(parameters.architecture, parameters.dtype)
            of_zeros = self.learner.training_loss(other)
            other.flat[:] = self.start.clip(-1, 1)  # an earlier call may have blown them up
            self._blow_up = max(BLOW_UP * of_zeros, 10 * self.learner.training_loss(other))
        if self._blow_up is None or not loss <= self._blow_up:
            parameters.flat[:] = self.start
            raise DivergenceError(
                f"Training diverged in epoch {len(self.progress.losses) + 1} at learning rate "
                f"{self.rate:g}: the loss became {loss:.3g}. Use a smaller learning rate."
            )
