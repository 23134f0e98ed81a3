"""Trying recipes, and finishing the best of them as the time runs out."""

import itertools
import math

import msgspec
import numpy as np
import optuna
from msgspec.structs import replace
from optuna.trial import TrialState

from layerwise.training.ensemble.held_out import HeldOut
from layerwise.training.ensemble.member import ROUNDS, Job
from layerwise.training.ensemble.recipes import LINEAR, Recipe
from layerwise.tuning.bench import Bench
from layerwise.tuning.space import SPACE, neighbour, point_near, recipe_at
from layerwise.tuning.study import EARLY_TRIALS, finished_trials

FINALISTS = 14
FINAL_SHARE = 0.65  # of the time, at most, for all the finalists' networks,
TRIAL_SHARE = 0.2  # for one trial's,
WAVE_SHARE = 0.3  # and for the networks that are trained between two decisions
SPARE_SHARE = 0.02  # for combining and saving
JOBS_PER_SLOT = 3
PARENTS = 4  # the best trials, whose neighbours are tried


class Search:
    """Each trial goes through the first `n_folds` folds one at a time, unless it is pruned."""

    def __init__(
        self, study: optuna.Study, bench: Bench, recipes: list[Recipe], n_folds: int
    ) -> None:
        self.study, self.bench, self.n_folds = study, bench, n_folds
        self.baselines = [recipe for recipe in recipes if recipe.name == LINEAR]
        self.defaults = [recipe for recipe in recipes if recipe.name != LINEAR]
        self.losses = finished_trials(study)
        self._running: dict[Recipe, optuna.Trial] = {}
        self._untried = [recipe for recipe in self.defaults if recipe not in self.losses]

    def run(self) -> None:
        bench = self.bench
        while (left := bench.left - SPARE_SHARE * bench.seconds) > 0 or not bench.outcomes:
            finalists = self.finalists()
            reserve = sum(bench.cost(recipe, len(bench.missing(recipe))) for recipe in finalists)
            # Until something has been timed, the finalists of an earlier run cannot be planned.
            resuming = self.losses and not bench.outcomes
            if not resuming and self._try(min(left - reserve, WAVE_SHARE * bench.seconds)):
                continue
            if not self._finish(finalists[:1] if resuming else finalists, left):
                break

    def finalists(self) -> list[Recipe]:
        """Return the best trials that there is time for. The defaults join them, for variety."""
        ranked = self._ranked()
        wanted = [*ranked[:1], *self.baselines, *ranked[1:FINALISTS], *self.defaults]
        chosen: list[Recipe] = []
        room = FINAL_SHARE * self.bench.seconds
        for recipe in dict.fromkeys(wanted if ranked else [*self._running][:1]):
            cost = self.bench.cost(recipe, len(self.bench.folds()))
            if cost <= room or not chosen or recipe.name == LINEAR:
                chosen.append(recipe)
                room -= cost
        return chosen

    def _ranked(self) -> list[Recipe]:
        return sorted(self.losses, key=self.losses.__getitem__)

    def _try(self, seconds: float) -> bool:
        """Take the running trials, and some new ones, a fold further. Tell if there was time."""
        bench, first = self.bench, not self.bench.outcomes
        wave, room = [], seconds
        for recipe in itertools.chain([*self._running], iter(self._ask, None)):
            if not first and (
                bench.cost(recipe) > room or bench.cost(recipe, bench.slots) > seconds
            ):
                break
            wave.append(bench.job(recipe, len(bench.outcomes.get(recipe, ()))))
            room -= bench.cost(recipe)
            if len(wave) >= JOBS_PER_SLOT * bench.slots or (first and not self._untried):
                break
        if not wave:
            return False
        for outcome in bench.train(wave, seconds if first else bench.left):
            self._judge(outcome.job.recipe)
        finished = [recipe for recipe in bench.outcomes if not bench.missing(recipe)]
        kept = *self._ranked()[:FINALISTS], *self._running, *self.defaults, *self.baselines
        bench.keep_only([*kept, *finished])
        return True

    def _ask(self) -> Recipe:
        base, bench = self.defaults[0], self.bench
        if self._untried:
            recipe = self._untried.pop(0)
            self.study.enqueue_trial(point_near(recipe, base))
            trial = self.study.ask(SPACE)
        else:
            # A large table affords few trials, which should not be scattered over the whole space.
            number = len(self.study.get_trials(deepcopy=False))
            if number < EARLY_TRIALS or number % 2:
                random = np.random.default_rng([bench.seed, number])
                parents = self._ranked()[:PARENTS] or self.defaults
                parent = parents[random.integers(len(parents))]
                self.study.enqueue_trial(neighbour(point_near(parent, base), random))
            trial = self.study.ask(SPACE)
            recipe = replace(recipe_at(trial.params, base), name=f"trial {trial.number}")
            excess = bench.cost(recipe, len(bench.folds())) / (TRIAL_SHARE * bench.seconds)
            recipe = replace(recipe, steps=max(ROUNDS, round(recipe.steps / max(1, excess))))
        trial.set_user_attr("recipe", msgspec.to_builtins(recipe))
        self._running[recipe] = trial
        return recipe

    def _judge(self, recipe: Recipe) -> None:
        outcomes, trial = self.bench.outcomes[recipe], self._running[recipe]
        held = HeldOut(self.bench.task, outcomes)
        loss = float(held.row_losses(held.scores[recipe.name]).mean())
        trial.report(loss, len(outcomes))
        if len(outcomes) >= self.n_folds:
            self.study.tell(trial, loss)
            self.losses[recipe] = loss
        elif trial.should_prune() and recipe not in self.defaults:
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            return
        del self._running[recipe]

    def _finish(self, finalists: list[Recipe], seconds: float) -> bool:
        """Train finalists on their other folds, or else again on new seeds. Tell if any was."""
        bench, room = self.bench, seconds
        jobs: list[Job] = []
        for recipe in finalists:
            missing = bench.missing(recipe)
            cost = bench.cost(recipe, len(missing))
            if missing and (cost <= room or recipe in (finalists[0], *self.baselines)):
                if self._running.pop(recipe, None):  # the time is too short to judge it first
                    self.losses[recipe] = math.inf
                known = bool(bench.outcomes.get(recipe))
                jobs += [bench.job(recipe, f) for f in missing if known or f is not None]
                room -= cost
                if seconds - room > WAVE_SHARE * bench.seconds:
                    break
        if not jobs:
            for recipe in (r for r in finalists if r.name != LINEAR and not bench.missing(r)):
                if (
                    max(bench.cost(recipe) + seconds - room, bench.cost(recipe, bench.slots))
                    <= seconds
                ):
                    jobs.append(bench.job(recipe, None))
                    room -= bench.cost(recipe)
        return bool(jobs and bench.train(jobs, seconds))
