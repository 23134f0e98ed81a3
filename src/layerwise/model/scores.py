"""Measures of how good predictions are."""

from typing import NamedTuple

import numpy as np

from layerwise.network.parameters import Array

SMALLEST_PROBABILITY = 1e-15


def r2(truth: Array, values: Array, weights: Array | None = None) -> float:
    """The mean over the target columns. A constant column scores 1 if it is met, and else 0."""
    shares = np.full(len(truth), 1 / len(truth)) if weights is None else weights / weights.sum()
    error = shares @ np.square(truth - values, dtype=float)
    variance = shares @ np.square(truth - shares @ truth)
    varies = np.ptp(truth, axis=0) > 0
    return float(np.where(varies, 1 - error / np.where(varies, variance, 1), error == 0).mean())


def value_scores(truth: Array, values: Array, weights: Array | None = None) -> dict[str, float]:
    size = np.abs(truth).max(axis=0)  # the squares of huge values overflow, and of tiny ones vanish
    size = np.where(size > 0, size, 1)
    truth, values = truth / size, values / size
    errors = truth - values
    return {
        "rmse": float(np.mean(size * np.sqrt(np.average(errors**2, axis=0, weights=weights)))),
        "r2": r2(truth, values, weights),
        "mae": float(np.mean(size * np.average(np.abs(errors), axis=0, weights=weights))),
    }


def multilabel_scores(truth: Array, probabilities: Array, predicted: Array) -> dict[str, float]:
    """A row is right if all of its labels are. The loss is summed over the labels."""
    chances = np.where(truth == 1, probabilities, 1 - probabilities)
    losses = -np.log(np.maximum(chances, SMALLEST_PROBABILITY, dtype=float))
    return {
        "accuracy": float((predicted == truth).all(axis=1).mean()),
        "log_loss": float(losses.sum(axis=1).mean()),
    }


def log_losses(numbers: Array, probabilities: Array) -> Array:
    """Each row's loss. A class number of -1, for a label that the model lacks, has no chance."""
    chance = probabilities[np.arange(len(numbers)), numbers] * (numbers >= 0)
    return -np.log(np.maximum(chance, SMALLEST_PROBABILITY, dtype=float))


class Sweep(NamedTuple):
    """What is caught at each threshold, from the highest down: rows at or above it are flagged."""

    thresholds: Array
    precision: Array
    recall: Array
    false_alarm_rate: Array

    @property
    def auc(self) -> float:
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_alarm_rate)))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def sweep(positive: Array, probability: Array, weights: Array | None = None) -> Sweep:
    """Both kinds of row must be present."""
    order = np.argsort(-probability)
    ends = np.flatnonzero(np.diff(probability[order], append=-1))
    weights = np.ones(len(order)) if weights is None else weights
    hits, alarms = (np.cumsum((weights * kind)[order])[ends] for kind in (positive, ~positive))
    thresholds = probability[order][ends].astype(float)
    return Sweep(thresholds, hits / (hits + alarms), hits / hits[-1], alarms / alarms[-1])


def class_scores(
    numbers: Array,
    probabilities: Array,
    predicted: Array,
    positive: int,
    weights: Array | None = None,
) -> dict[str, float]:
    """With two classes, the last four scores are for the class numbered `positive`."""
    scores = {
        "accuracy": float(np.average(predicted == numbers, weights=weights)),
        "log_loss": float(np.average(log_losses(numbers, probabilities), weights=weights)),
    }
    actual, flagged = numbers == positive, predicted == positive
    if probabilities.shape[1] == 2 and 0 < actual.sum() < len(actual):
        curve = sweep(actual, probabilities[:, positive], weights)
        caught, wanted, raised = (
            np.average(x, weights=weights) for x in (actual & flagged, actual, flagged)
        )
        scores |= {
            "auc": curve.auc,
            "average_precision": curve.average_precision,
            "recall": float(caught / wanted),
            "precision": float(caught / raised) if raised else 0.0,
        }
    return scores
