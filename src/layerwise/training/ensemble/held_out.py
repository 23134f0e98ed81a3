"""The members' held-out predictions, gathered by recipe, and the losses of their mixtures."""

from collections.abc import Iterable

import numpy as np

from layerwise.model import Classes
from layerwise.model.scores import log_losses
from layerwise.network.parameters import Array
from layerwise.training.ensemble.member import Outcome
from layerwise.training.ensemble.task import Task

SUREST = 1e-7  # float32 probabilities say nothing beyond this


class HeldOut:
    """Each recipe's mean scores, on the rows that every one of the recipes has predicted."""

    def __init__(self, task: Task, outcomes: Iterable[Outcome]) -> None:
        self.task = task
        by_recipe: dict[str, dict[int, list[Array]]] = {}
        for outcome in outcomes:
            if outcome.held_outputs is not None and outcome.job.fold is not None:
                by_fold = by_recipe.setdefault(outcome.job.recipe.name, {})
                by_fold.setdefault(outcome.job.fold, []).append(self._scores(outcome.held_outputs))
        common = [
            n for n in range(len(task.split.folds)) if all(n in f for f in by_recipe.values())
        ]
        common = common if by_recipe else []
        self.rows = np.concatenate([np.arange(0), *(task.split.folds[n].held for n in common)])
        self.scores = {
            name: np.vstack([np.mean(by_fold[n], axis=0) for n in common])
            for name, by_fold in by_recipe.items()
            if common
        }
        self.targets = task.samples.targets[self.rows]
        weights = task.samples.weights
        self.weights = (
            np.ones(len(self.rows)) if weights is None else weights[self.rows].astype(float)
        )

    def mixture(self, weights: dict[str, float]) -> Array:
        return np.sum([weight * self.scores[name] for name, weight in weights.items()], axis=0)

    def row_losses(self, scores: Array, rows: slice = slice(None)) -> Array:
        """Weighted so that their plain mean is the loss. `scores` are those of `rows`."""
        target, answers = self.task.target, self.targets[rows]
        if isinstance(target, Classes):
            losses = log_losses(answers[:, 0].astype(np.intp), target.estimates(scores))
        else:
            losses = np.square(scores - answers).mean(axis=1)
        return losses * self.weights[rows] / self.weights.mean()

    def _scores(self, outputs: Array) -> Array:
        outputs = outputs.astype(float)
        if not self.task.classify:
            return outputs
        if outputs.shape[1] > 1:
            return np.log(np.maximum(outputs, SUREST**3))
        return np.log(np.maximum(outputs, SUREST) / np.maximum(1 - outputs, SUREST))


def lead(losses: Array, other: Array) -> float:
    """By how many standard errors the first of two paired sets of losses is the lower."""
    gains = other - losses
    return (
        float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-30)) if len(gains) > 1 else 0.0
    )
