"""Evaluating a model on a file."""

from typing import NamedTuple

import polars as pl

from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.model import Classes, Model
from layerwise.model.evaluation import Evaluation, evaluate
from layerwise.network.parameters import Array
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.sources import LABEL, encode_source, read_for, target_names


class Labelled(NamedTuple):
    table: pl.DataFrame  # without the answers
    rows: Array  # encoded
    answers: pl.DataFrame


def task_of(model: Model) -> str:
    return "classification" if isinstance(model.target, Classes) else "regression"


def read_labelled(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Labelled:
    names = [LABEL] if labels else targets or target_names(model)
    source = read_for(model, data, options, labels, names)
    if source.image_shape and not labels:
        raise InputError(f"{data} holds images. Give their labels too.")
    if not names:
        raise InputError("This model does not know its target's name. Give it with --target.")
    names = list(map(source.find, names))
    table = source.labelled(names)
    return Labelled(table.drop(names), encode_source(model, source, table, names), table[names])


def evaluate_file(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Evaluation:
    labelled = read_labelled(model, data, options, labels, targets)
    return evaluate(model, labelled.rows, labelled.answers)
