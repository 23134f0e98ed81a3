"""Scoring a model on rows whose answers are known."""

from typing import NamedTuple

import numpy as np
import polars as pl

from layerwise.errors import InputError, note
from layerwise.model.model import Model
from layerwise.model.scores import class_scores, multilabel_scores, value_scores
from layerwise.model.summary import Scores
from layerwise.model.targets import Classes, Values
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column, level_key


class Evaluation(NamedTuple):
    truth: Array  # class numbers, with -1 for a label that the model lacks; or (rows, targets)
    estimates: Array
    scores: Scores
    constant: Scores  # of the best constant guess for these very rows

    @property
    def n_rows(self) -> int:
        return len(self.truth)


def evaluate(model: Model, rows: Array, answers: pl.DataFrame, once: bool = False) -> Evaluation:
    """`rows` are encoded, and `answers` has a column for each target."""
    target, estimates = model.target, model.estimates(rows, once=once)
    if isinstance(target, Values) or target.multilabel:
        truth = _numbers(answers, target.n_outputs)
        guesses = estimates, np.broadcast_to(truth.mean(axis=0), truth.shape)
        if isinstance(target, Values):
            return Evaluation(truth, estimates, *(value_scores(truth, g) for g in guesses))
        if not np.isin(truth, (0, 1)).all():
            raise InputError(f"The columns {answers.columns} should hold only 0 and 1.")
        found = (multilabel_scores(truth, g, target.predictions(g)) for g in guesses)
        return Evaluation(truth, estimates, *found)

    if answers.width != 1:
        raise InputError(f"The model predicts one column, not {answers.columns}.")
    numbers = label_numbers(target, answers.to_series())
    shares = np.bincount(numbers + 1, minlength=len(target.labels) + 1)[1:] / len(numbers)
    scores, constant = (
        class_scores(numbers, chances, target.choices(chances), target.positive)
        for chances in (estimates, np.broadcast_to(shares, estimates.shape))
    )
    return Evaluation(numbers, estimates, scores, constant)


def _numbers(answers: pl.DataFrame, count: int) -> Array:
    numeric = all(dtype.is_numeric() or dtype == pl.Boolean for dtype in answers.dtypes)
    if answers.width != count or not numeric:
        raise InputError(f"The model needs {count} numeric target(s), not {answers.columns}.")
    return answers.to_numpy().astype(float)


def label_numbers(target: Classes, labels: pl.Series) -> Array:
    """Labels match by value, as categories do. One that training lacked is -1, and is noted."""
    known = tuple(map(str, target.labels.tolist()))
    if len(set(map(level_key, known))) == len(known):
        numbers = Column(labels.name, "category", levels=known).read(labels).astype(np.intp) - 1
    else:  # Python can train on both "a" and "A"
        places = {label: place for place, label in enumerate(known)}
        numbers = np.array([places.get(str(label), -1) for label in labels])
    if len(strangers := labels.filter(numbers < 0)):
        note(
            f"Labels that training lacked, such as {strangers[0]!r}, were counted as wrong "
            f"({len(strangers):,} of {len(labels):,} rows)."
        )
    return numbers
