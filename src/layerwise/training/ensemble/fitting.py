"""The whole way from a problem to a model."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from layerwise.errors import InputError, suggestion
from layerwise.model import Model
from layerwise.training.ensemble.combine import combine
from layerwise.training.ensemble.race import race
from layerwise.training.ensemble.recipes import PRESETS, preset_for, recipes_for
from layerwise.training.ensemble.task import Problem, Task, prepare
from layerwise.training.ensemble.team import Team
from layerwise.training.ensemble.thresholds import check_goal


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, carrying the best model so far."""

    def __init__(self, model: Model) -> None:
        self.model = model


@dataclass(frozen=True)
class Wishes:
    seed: int
    preset: str = "default"
    seconds: float = math.inf
    threshold: float | str | None = None
    began: float = field(default_factory=time.perf_counter, compare=False)

    @property
    def seconds_left(self) -> float:
        """Training keeps a part of the time, however long the reading took."""
        return max(self.seconds - (time.perf_counter() - self.began), self.seconds / 5)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(
                f"There is no preset {self.preset!r}. {suggestion(self.preset, PRESETS)}"
            )
        if not self.seconds > 0:
            raise InputError(f"The time limit must be above 0 seconds, not {self.seconds}.")


Method = Callable[[Task, Wishes, Team, float], Model]


def fit_task(task: Task, wishes: Wishes, team: Team, seconds: float) -> Model:
    check_goal(wishes.threshold, task.target)
    preset = preset_for(wishes.preset, task.encoding, task.n_rows)
    recipes = recipes_for(task.encoding, task.n_rows, task.classify, preset)
    try:
        outcomes = race(task, recipes, preset, team, wishes.seed, seconds)
    except KeyboardInterrupt:
        if not (begun := [outcome for outcome in team.finished if outcome.history.training]):
            raise
        raise Interrupted(combine(task, begun, wishes.threshold)) from None
    return combine(task, outcomes, wishes.threshold)


def fit_table(problem: Problem, wishes: Wishes, team: Team, method: Method = fit_task) -> Model:
    task = prepare(problem, wishes.preset, wishes.seed)
    return method(task, wishes, team, wishes.seconds_left)
