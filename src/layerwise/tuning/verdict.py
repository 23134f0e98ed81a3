"""One model from the finalists, scored on rows that had no say in choosing or weighing them."""

import dataclasses
from collections import defaultdict

import numpy as np

from layerwise.errors import InputError, collecting_notes
from layerwise.model import Classes, Model
from layerwise.training.ensemble.combine import combine
from layerwise.training.ensemble.folds import Fold
from layerwise.training.ensemble.held_out import HeldOut
from layerwise.training.ensemble.member import Outcome
from layerwise.training.ensemble.recipes import LINEAR
from layerwise.training.ensemble.summarise import summarise
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.thresholds import with_threshold

PIECES = 3
WHOLE_WEIGHT = 4  # of a network that trained on every row, beside one that held some out
PLENTY = 2000  # held-out rows in a fold


def for_tuning(task: Task) -> tuple[Task, int]:
    """Return the task, and how many of its folds the search may see. A lone fold is cut up."""
    folds = task.split.folds
    if len(folds) == 1:
        if len(held := folds[0].held) < 2 * PIECES:
            raise InputError(f"Tuning needs {2 * PIECES} or more validation rows, not {len(held)}.")
        if not task.split.refit:  # a validation set may be sorted; times must stay in order
            held = np.random.default_rng(0).permutation(held)
        halves = np.array_split(held, 2 * PIECES)
        pairs = zip(halves[::2], halves[1::2], strict=True)
        folds = [Fold(folds[0].training, pair) for pair in pairs]
    searched = 2 if len(folds[0].held) >= PLENTY else max(2, 3 * len(folds) // 5)
    split = task.split._replace(folds=folds, wording=f"{task.split.wording}, unseen by the search")
    return dataclasses.replace(task, split=split), min(searched, len(folds) - 1)


def verdict(
    task: Task, outcomes: list[Outcome], n_searched: int, goal: float | str | None
) -> Model:
    """The best of many trials owes some of its lead to luck, on the rows that picked it."""
    validated = [outcome for outcome in outcomes if outcome.job.fold is not None]
    searched = [outcome for outcome in validated if outcome.job.fold in range(n_searched)]
    unseen = [outcome for outcome in validated if outcome.job.fold not in range(n_searched)]
    if all(o.job.recipe.name == LINEAR for o in outcomes if o.job.fold is None):
        outcomes = validated
    with collecting_notes():  # they would speak of scores that are replaced
        model, rehearsal = combine(task, outcomes), combine(task, searched)
        if len(validated) < len(outcomes) and not task.split.refit:
            model = _blend(model, combine(task, validated))
    names = {id(outcome.network): outcome.job.recipe.name for outcome in searched}
    weights: dict[str, float] = defaultdict(float)
    for network, weight in zip(rehearsal.members, rehearsal.weights, strict=True):
        weights[names[id(network)]] += weight
    held, target = HeldOut(task, unseen), model.target
    scores = held.mixture(weights)
    if isinstance(target, Classes):
        target = with_threshold(target, goal, held, scores)
    histories = model.summary.histories if model.summary else ()
    return dataclasses.replace(
        model, target=target, summary=summarise(held, target, scores, histories)
    )


def _blend(whole: Model, folded: Model) -> Model:
    """Networks that saw every row know more. Those that held some out knew when to stop."""
    votes = WHOLE_WEIGHT * len(whole.members)
    share = votes / (votes + len(folded.members))
    weights = *(share * w for w in whole.weights), *((1 - share) * w for w in folded.weights)
    return dataclasses.replace(whole, members=whole.members + folded.members, weights=weights)
