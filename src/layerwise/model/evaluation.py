"""Scoring a model on rows whose answers are known."""

from typing import NamedTuple

import numpy as np
import polars as pl

from layerwise.errors import InputError, note
from layerwise.model.model import Model
from layerwise.model.scores import class_scores, value_scores
from layerwise.model.summary import Scores
from layerwise.model.targets import Classes, Values
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column


class Evaluation(NamedTuple):
    truth: Array  # class numbers, with -1 for a label that the model lacks; or (rows, targets)
    estimates: Array
    scores: Scores
    constant: Scores  # of the best constant guess for these very rows


def evaluate(model: Model, rows: Array, answers: pl.DataFrame) -> Evaluation:
    """`rows` are encoded, and `answers` has a column for each target."""
    target, estimates = model.target, model.estimates(rows)
    if isinstance(target, Values) or target.multilabel:
        if answers.width != target.n_outputs or not all(
            dtype.is_numeric() for dtype in answers.dtypes
        ):
            raise InputError(
                f"The model needs {target.n_outputs} numeric target(s), not {answers.columns}."
            )
        truth = answers.to_numpy().astype(float)
        constant = value_scores(truth, np.broadcast_to(truth.mean(axis=0), truth.shape))
        return Evaluation(truth, estimates, value_scores(truth, estimates), constant)

    numbers = label_numbers(target, answers.to_series())
    shares = np.bincount(numbers + 1, minlength=len(target.labels) + 1)[1:] / len(numbers)
    scores, constant = (
        class_scores(numbers, chances, target.choices(chances), target.positive)
        for chances in (estimates, np.broadcast_to(shares, estimates.shape))
    )
    return Evaluation(numbers, estimates, scores, constant)


def label_numbers(target: Classes, labels: pl.Series) -> Array:
    """Labels match by value, as categories do. One that training lacked is -1, and is noted."""
    known = Column(labels.name, "category", levels=tuple(map(str, target.labels.tolist())))
    numbers = known.read(labels).astype(np.intp) - 1
    if len(known.codes) < len(
        target.labels
    ):  # such as "a" and "A", from Python: they must be exact
        places = {level: place for place, level in enumerate(known.levels)}
        numbers = np.array([places.get(str(label), -1) for label in labels])
    if len(strangers := labels.filter(numbers < 0)):
        note(
            f"Labels that training lacked, such as {strangers[0]!r}, were counted as wrong "
            f"({len(strangers):,} of {len(labels):,} rows)."
        )
    return numbers
