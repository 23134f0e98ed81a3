"""Trying every recipe on part of the table, and spending the rest of the time on the good ones."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from layerwise.network.parameters import Array
from layerwise.training.ensemble.held_out import HeldOut, lead
from layerwise.training.ensemble.member import Job, Outcome
from layerwise.training.ensemble.recipes import LINEAR, Preset, Recipe
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Team

ENOUGH_HELD_ROWS = 1000  # with fewer in a fold, recipes are tried on two
TRIAL_SHARE = 0.3  # of a time limit
CLEARLY = 1.5  # standard errors
LEAST_MERIT = 0.1  # that earns a place in the ensemble


def race(
    task: Task, recipes: list[Recipe], preset: Preset, team: Team, seed: int, seconds: float
) -> list[Outcome]:
    """Return the outcomes of the recipes that were kept, and of the linear baseline."""
    deadline, folds = time.perf_counter() + seconds, task.split.folds
    seeds = seeds_from(seed)
    outcomes: list[Outcome] = []
    kept = [recipe for recipe in recipes if recipe.name != LINEAR]
    if len(kept) > 1 or task.split.refit:
        tried = range(min(len(folds), 1 if len(folds[0].held) >= ENOUGH_HELD_ROWS else 2))
        jobs = [Job(recipe, fold, next(seeds)) for recipe in recipes for fold in tried]
        outcomes = team.train(task, jobs, TRIAL_SHARE * seconds)
        kept = _contenders(HeldOut(task, outcomes), kept)

    chosen = [recipe for recipe in recipes if recipe in kept or recipe.name == LINEAR]
    outcomes = [outcome for outcome in outcomes if outcome.job.recipe in chosen]
    jobs = []
    for recipe in chosen:
        count = preset.folds if recipe.costly else max(preset.folds, preset.networks // len(kept))
        count = len(folds) if recipe.name == LINEAR else count
        earlier = [outcome for outcome in outcomes if outcome.job.recipe == recipe]
        if task.split.refit:
            rounds = max((outcome.history.best_round for outcome in earlier), default=1)
            jobs += [Job(recipe, None, next(seeds), rounds) for _ in range(count)]
        else:
            jobs += [Job(recipe, n % len(folds), next(seeds)) for n in range(len(earlier), count)]
    return outcomes + team.train(task, jobs, deadline - time.perf_counter())


def seeds_from(seed: int) -> Iterator[int]:
    return itertools.count(int(np.random.default_rng([seed, 1]).integers(2**31)))


def _contenders(held: HeldOut, recipes: list[Recipe]) -> list[Recipe]:
    losses = {r: held.row_losses(held.scores[r.name]) for r in recipes if r.name in held.scores}
    cheap = [recipe for recipe in losses if not recipe.costly]
    if not cheap:
        return list(losses) or recipes[:1]
    best_cheap = min((losses[recipe] for recipe in cheap), key=np.mean)
    costly = [r for r in losses if r.costly and lead(losses[r], best_cheap) > CLEARLY]
    best = min((losses[recipe] for recipe in cheap + costly), key=np.mean)
    # Few held-out rows can make a good recipe look bad, so drop one only if it is clearly so.
    close = [
        r
        for r in cheap
        if merit(losses[r], best) > 2 * LEAST_MERIT or lead(best, losses[r]) < CLEARLY
    ]
    return close + costly


def merit(losses: Array, best: Array) -> float:
    """A recipe's weight beside the best one's: a loss 5% higher halves it."""
    return float(((best.mean() + 1e-30) / (losses.mean() + 1e-30)) ** 15)
