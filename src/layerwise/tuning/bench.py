"""The networks that have been trained so far, and what more of them would cost."""

import time
from collections import defaultdict
from collections.abc import Iterable
from statistics import median_high

from layerwise.training.ensemble.member import ROUNDS, Job, Outcome
from layerwise.training.ensemble.race import seeds_from
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Team

MEMORY = 0.7  # the weight of earlier timings, so that a slow start is forgotten


class Bench:
    def __init__(self, task: Task, team: Team, seed: int, seconds: float) -> None:
        self.task, self.team, self.seed, self.seconds = task, team, seed, seconds
        self.outcomes: dict[Recipe, list[Outcome]] = defaultdict(list)
        self.slots = team.slots
        self._seeds, self._deadline = seeds_from(seed), time.perf_counter() + seconds
        self._spent = self._work = 0.0

    @property
    def left(self) -> float:
        return self._deadline - time.perf_counter()

    def job(self, recipe: Recipe, fold: int | None) -> Job:
        if fold is not None:
            return Job(recipe, fold, next(self._seeds))
        bests = [o.history.best_round for o in self.outcomes[recipe] if o.job.fold is not None]
        return Job(recipe, None, next(self._seeds), min(ROUNDS, median_high(bests) + 1))

    def folds(self) -> list[int | None]:
        """Return what a finished recipe is trained on. None is every row."""
        return [*range(len(self.task.split.folds)), None]

    def missing(self, recipe: Recipe) -> list[int | None]:
        done = {outcome.job.fold for outcome in self.outcomes.get(recipe, ())}
        return [fold for fold in self.folds() if fold not in done]

    def is_usable(self, recipe: Recipe) -> bool:
        """Only in time order is the network that trains on every row a must."""
        return all(fold is None and not self.task.split.refit for fold in self.missing(recipe))

    def cost(self, recipe: Recipe, networks: int = 1) -> float:
        """Estimate the seconds of the whole team's time. Before any training, it is nothing."""
        return networks * Job(recipe, 0, 0).work(self.task) * self._spent / (self._work or 1)

    def train(self, jobs: list[Job], seconds: float) -> list[Outcome]:
        began, n_before = time.perf_counter(), len(self.team.finished)
        try:
            self.team.train(self.task, jobs, seconds)
        finally:  # after Ctrl-C too
            outcomes = [o for o in self.team.finished[n_before:] if o.history.training]
            for outcome in outcomes:
                self.outcomes[outcome.job.recipe].append(outcome)
            del self.team.finished[1:]  # with none, a team trains a network even out of time
        work = sum(o.job.work(self.task) * len(o.history.training) / ROUNDS for o in outcomes)
        self._spent = MEMORY * self._spent + time.perf_counter() - began
        self._work = MEMORY * self._work + work
        return outcomes

    def keep_only(self, recipes: Iterable[Recipe]) -> None:
        self.outcomes = defaultdict(list, {r: self.outcomes[r] for r in recipes})
