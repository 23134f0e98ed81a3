"""Scoring the ensemble on held-out rows, beside a constant and a linear model."""

import numpy as np
from msgspec.structs import replace

from layerwise.errors import note
from layerwise.model import Classes, Summary, Values
from layerwise.model.scores import class_scores, value_scores
from layerwise.model.summary import History, Scores
from layerwise.network.parameters import Array
from layerwise.training.ensemble.held_out import HeldOut, lead
from layerwise.training.ensemble.recipes import LINEAR
from layerwise.training.ensemble.thresholds import operating_points

BEYOND_CHANCE = 2.5  # standard errors, which allows for picking among a few recipes
TOO_GOOD = 0.9995  # a linear model's R²


def summarise(
    held: HeldOut, target: Classes | Values, scores: Array, histories: tuple[History, ...]
) -> Summary:
    task = held.task
    weights = None if task.row_weights is None else task.row_weights[held.rows]

    def measure(outputs: Array) -> Scores:
        estimates = target.estimates(outputs)
        if isinstance(target, Values):
            truth = replace(target, never_negative=False).estimates(held.targets.astype(float))
            return value_scores(truth, estimates, weights)
        numbers = held.targets[:, 0].astype(np.intp)
        return class_scores(numbers, estimates, target.choices(estimates), target.positive, weights)

    constant = np.broadcast_to(_constant(held, task.row_weights), scores.shape)
    baselines = {"constant": measure(constant)}
    if LINEAR in held.scores:
        baselines[LINEAR] = measure(held.scores[LINEAR])
    rival = np.broadcast_to(_constant(held, task.samples.weights), scores.shape)
    learned = lead(*(_by_group(held, held.row_losses(s)) for s in (scores, rival))) > BEYOND_CHANCE
    if not learned and np.ptp(task.samples.targets, axis=0).any():
        note(
            f"Nothing was learned that {len(held.rows):,} held-out rows can confirm: the model "
            "does not beat a constant guess beyond sampling error."
        )
    elif baselines.get(LINEAR, {}).get("r2", 0) > TOO_GOOD and learned:
        note("A linear model predicts the target almost exactly. Is it a sum of other columns?")
    points = operating_points(target, held, scores) if isinstance(target, Classes) else ()
    return Summary(
        task.n_rows,
        len(held.rows),
        task.split.wording,
        measure(scores),
        baselines,
        learned,
        histories,
        points,
    )


def _by_group(held: HeldOut, losses: Array) -> Array:
    """Ten copies of a row, or ten rows of one patient, are one piece of evidence."""
    if (groups := held.task.split.groups) is None:
        return losses
    return np.bincount(np.unique(groups[held.rows], return_inverse=True)[1], losses)


def _constant(held: HeldOut, weights: Array | None) -> Array:
    """Return the scores of the best guess that ignores the inputs, from rows that may be known."""
    task, target = held.task, held.task.target
    rows = task.split.folds[0].training if task.split.refit else slice(task.n_rows)
    answers, weights = task.samples.targets[rows], None if weights is None else weights[rows]
    if isinstance(target, Values):
        return np.average(answers.astype(float), axis=0, weights=weights)
    totals = np.bincount(answers[:, 0].astype(np.intp), weights, len(target.labels))
    logs = np.log(np.maximum(totals, 1e-6 * totals.sum()))
    return logs[1:] - logs[0] if target.n_outputs == 1 else logs
