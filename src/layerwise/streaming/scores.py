"""Scores over any number of batches, in bounded memory."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from layerwise.model import Classes, Values
from layerwise.model.evaluation import Evaluation
from layerwise.model.scores import class_scores
from layerwise.model.summary import Scores

RANKS = 2**17  # steps of the log-odds: rows within one count as tied, for AUC and precision
SUREST = 20


class Totals(NamedTuple):
    n_rows: int
    scores: Scores
    constant: Scores


def total_scores(target: Classes | Values, batches: Iterable[Evaluation], scratch: Path) -> Totals:
    if isinstance(target, Values):
        return _value_totals(batches, scratch)
    n_labels, means = len(target.labels), np.zeros(2)
    counts, cells = np.zeros(n_labels + 1), np.zeros((2, 2, RANKS))
    for truth, chances, scores, _ in batches:
        means += len(truth) * np.array([scores["accuracy"], scores["log_loss"]])
        counts += np.bincount(truth + 1, minlength=n_labels + 1)
        if n_labels == 2:
            logs = np.log(np.maximum(chances, 1e-300, dtype=float))
            odds = (logs[:, target.positive] - logs[:, 1 - target.positive]).clip(-SUREST, SUREST)
            ranks = ((odds + SUREST) / (2 * SUREST) * (RANKS - 1)).astype(np.intp)
            actual, flagged = (1 * (x == target.positive) for x in (truth, target.choices(chances)))
            np.add.at(cells, (actual, flagged, ranks), 1)
    scores = dict(zip(("accuracy", "log_loss"), (means / counts.sum()).tolist(), strict=True))
    if n_labels == 2:
        actual, flagged, ranks = found = np.nonzero(cells)
        chances = np.column_stack([RANKS - ranks, ranks]) / RANKS
        scores = class_scores(actual, chances, flagged, 1, cells[found]) | scores
    numbers = np.flatnonzero(counts) - 1
    shares = np.broadcast_to(counts[1:] / counts.sum(), (len(numbers), n_labels))
    guess = target.choices(shares[:1]).repeat(len(numbers))
    constant = class_scores(numbers, shares, guess, target.positive, counts[numbers + 1])
    return Totals(int(counts.sum()), scores, constant)


def _value_totals(batches: Iterable[Evaluation], scratch: Path) -> Totals:
    """The constant guess is known only at the end, so the true values wait on disk."""
    n_rows, sums = 0, []
    with tempfile.TemporaryFile(dir=scratch) as file:
        for truth, estimates, _, _ in batches:
            n_rows, errors = n_rows + len(truth), truth - estimates
            sums.append([x.sum(axis=0) for x in (truth, errors**2, abs(errors))])
            np.save(file, truth)
        mean, square, absolute = np.sum(sums, axis=0) / n_rows
        file.seek(0)
        gaps = (np.load(file) - mean for _ in sums)
        spreads = [[x.sum(axis=0) for x in (gap**2, abs(gap))] for gap in gaps]
    variance, deviation = np.sum(spreads, axis=0) / n_rows
    varies = variance > (1e-14 * mean) ** 2

    def scores(square: np.ndarray, absolute: np.ndarray) -> Scores:
        r2 = np.where(varies, 1 - square / np.where(varies, variance, 1), square <= variance)
        named = {"rmse": np.sqrt(square), "r2": r2, "mae": absolute}
        return {name: float(values.mean()) for name, values in named.items()}

    return Totals(n_rows, scores(square, absolute), scores(variance, deviation))
